"""Great Expectations suites for both kinds of fleet, and the code that runs them and the users' own."""

from wearline.importing import turn_off_telemetry

turn_off_telemetry()
