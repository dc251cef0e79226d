"""The base of the classifiers, which checks their parameters and input."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from wearline.arrays import Codes, Floats
from wearline.estimators.base._classes import class_codes
from wearline.estimators.base._parameters import check_parameters

_FEW_ROWS = 100
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier that works on class codes and predicts the class of highest probability."""

    _input_checks: ClassVar[dict[str, Any]] = {"dtype": np.float64}

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give the most probable class of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows,)
            A label for each row.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Codes]:
        """Check the options and the data, set `classes_`, and give the rows with their places in it."""
        check_parameters(self)
        rows, labels = validate_data(self, X, y, **self._input_checks)
        self.classes_, codes = class_codes(labels)
        if len(self.classes_) < 2:
            only = self.classes_.tolist()[0]
            raise ValueError(f"{type(self).__name__} needs two classes or more; got one class, {only!r}.")
        return rows, codes

    def _rows(self, X: ArrayLike) -> Floats:
        # scikit-learn's checks take longer than scoring a reading, and a plain finite array passes them all.
        plain = type(X) is np.ndarray and X.dtype == np.float64
        if plain and not hasattr(self, "feature_names_in_"):
            rows = np.asarray(X)
            if (
                rows.shape[1:] == (getattr(self, "n_features_in_", None),)
                and 0 < len(rows) <= _FEW_ROWS
                and np.abs(rows).max() < _LARGEST_FLOAT32
            ):
                return rows
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False, **self._input_checks))
