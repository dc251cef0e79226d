"""Other systems that the pipeline can work with."""

from wearline.importing import turn_off_telemetry

turn_off_telemetry()
