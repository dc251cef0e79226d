"""Support vector machines."""

from wearline.estimators.svm._boosted_svc import BoostedSVC
from wearline.estimators.svm._monitored_twin import MonitoredTwinSVC
from wearline.estimators.svm._rbf import RbfSvm
from wearline.estimators.svm._twin_svc import TwinSVC

__all__ = ["BoostedSVC", "MonitoredTwinSVC", "RbfSvm", "TwinSVC"]
