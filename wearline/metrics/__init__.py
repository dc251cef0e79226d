"""Scores for imbalanced fault classification and for remaining life."""

from wearline.metrics._classification import (
    class_gmeans,
    false_alarm_rate,
    minority_f1,
    minority_gmean,
    minority_precision,
)
from wearline.metrics._life import interval_coverage, late_share, nasa_score

__all__ = [
    "class_gmeans",
    "false_alarm_rate",
    "interval_coverage",
    "late_share",
    "minority_f1",
    "minority_gmean",
    "minority_precision",
    "nasa_score",
]
