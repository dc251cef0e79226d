"""Forests, bagging and boosting for imbalanced classes."""

from wearline.estimators.ensemble._coa_boost import COABoostClassifier
from wearline.estimators.ensemble._elm import BaggedELMClassifier, ELMClassifier
from wearline.estimators.ensemble._forest import BalancedForestClassifier
from wearline.estimators.ensemble._trees import Trees

__all__ = ["BaggedELMClassifier", "BalancedForestClassifier", "COABoostClassifier", "ELMClassifier", "Trees"]
