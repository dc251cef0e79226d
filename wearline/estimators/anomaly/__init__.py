"""Detection of readings that are unlike healthy ones."""

from wearline.estimators.anomaly._baseline import (
    BASELINE_GROWTH,
    FIRST_CHECKPOINT,
    HOLDOUT_FRACTION,
    Rows,
    find_runs,
    stack_values,
)
from wearline.estimators.anomaly._behavior import NormalBehaviorModel
from wearline.estimators.anomaly._chart import ResidualChart
from wearline.estimators.anomaly._context import find_named_context
from wearline.estimators.anomaly._detector import AnomalyDetector
from wearline.estimators.anomaly._fleet import Assessment
from wearline.estimators.anomaly._pca_monitor import PCAMonitor
from wearline.estimators.anomaly._released import BASELINE_ROWS, LOOKBACK_ROWS, ReleasedDetector, average_baselines

__all__ = [
    "BASELINE_GROWTH",
    "BASELINE_ROWS",
    "FIRST_CHECKPOINT",
    "HOLDOUT_FRACTION",
    "LOOKBACK_ROWS",
    "AnomalyDetector",
    "Assessment",
    "NormalBehaviorModel",
    "PCAMonitor",
    "ReleasedDetector",
    "ResidualChart",
    "Rows",
    "average_baselines",
    "find_named_context",
    "find_runs",
    "stack_values",
]
