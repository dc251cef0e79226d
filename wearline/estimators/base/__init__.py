"""What the estimators share: checks of input, class codes, scaling, folds and rows arranged as lives."""

from wearline.estimators.base._classes import class_codes, class_members, class_pairs, class_scores, row_weights
from wearline.estimators.base._classifier import Classifier
from wearline.estimators.base._distances import blocks, squared_distances
from wearline.estimators.base._encoding import TableEncoder
from wearline.estimators.base._folds import assign_folds
from wearline.estimators.base._histories import Histories, require_columns, running_lives
from wearline.estimators.base._parameters import ClassWeight, Count, Positive, Seed, Share, ShareOrAll, check_parameters
from wearline.estimators.base._random import at_most, generator
from wearline.estimators.base._scaling import Scaler, softmax, varying

__all__ = [
    "ClassWeight",
    "Classifier",
    "Count",
    "Histories",
    "Positive",
    "Scaler",
    "Seed",
    "Share",
    "ShareOrAll",
    "TableEncoder",
    "assign_folds",
    "at_most",
    "blocks",
    "check_parameters",
    "class_codes",
    "class_members",
    "class_pairs",
    "class_scores",
    "generator",
    "require_columns",
    "row_weights",
    "running_lives",
    "softmax",
    "squared_distances",
    "varying",
]
