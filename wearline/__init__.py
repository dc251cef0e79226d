"""Predictive maintenance for plants with endless healthy data and a handful of faults."""
