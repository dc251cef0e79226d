"""Splits, statistics and the comparison with the champion, which all model types share."""
