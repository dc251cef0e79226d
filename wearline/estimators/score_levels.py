"""Levels of the anomaly score, whose limit is 1. Importing them loads no estimator."""

CLEAR_SCORE = 0.5
"""An alarm lasts until the score is under this."""
TYPICAL_SCORE = 0.25
"""Up to this score, where a deviation is half of its limit, a reading is like its baseline."""
