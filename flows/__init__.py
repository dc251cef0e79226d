"""Prefect flows: order, retries and run artifacts. A command, a schedule and the demo all run these."""

from wearline.importing import turn_off_telemetry

turn_off_telemetry()
