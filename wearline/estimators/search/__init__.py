"""The model search behind `FaultClassifier`."""

from wearline.estimators.search._classifier import FaultClassifier

__all__ = ["FaultClassifier"]
