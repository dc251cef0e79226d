"""Indicator rows, and the state machine that turns them into alarms."""
