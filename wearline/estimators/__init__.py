"""Estimators in scikit-learn's conventions. Each is imported when it is first asked for."""

from wearline.importing import lazy_exports

_PACKAGES = {
    "AnomalyDetector": "anomaly",
    "BaggedELMClassifier": "ensemble",
    "BalancedForestClassifier": "ensemble",
    "BoostedSVC": "svm",
    "COABoostClassifier": "ensemble",
    "CloudSampler": "sampling",
    "DegradationTrend": "life",
    "ELMClassifier": "ensemble",
    "FaultClassifier": "search",
    "FingerprintDiagnoser": "fingerprints",
    "MonitoredTwinSVC": "svm",
    "PCAMonitor": "anomaly",
    "RULRegressor": "life",
    "TwinSVC": "svm",
}

__all__ = list(_PACKAGES)
__getattr__ = lazy_exports(__name__, _PACKAGES)


def __dir__() -> list[str]:
    return __all__
