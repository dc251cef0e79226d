"""Asset states, cases, alerts, drift and the record of runs."""
