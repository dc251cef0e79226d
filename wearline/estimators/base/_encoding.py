"""From a table as users keep it to the finite numbers that models need."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from wearline.arrays import Floats, Mask

MAX_CATEGORIES = 32
"""A column keeps its commonest values only, so that serial numbers or remarks cannot flood the table."""


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn an array or a data frame into finite floats, in the same way at fitting and at scoring.

    A data frame's columns are found by name, in any order and among others. The output holds, in turn:

    - the numeric columns, where a gap becomes the training median and an infinity the training extreme;
    - a flag `name is missing` for each numeric column that had gaps in training;
    - a flag `name = value` for each common value of a text or category column. A gap, or a value that
      training never saw, raises none of them.

    Attributes
    ----------
    columns_ : list of str
        The input columns; `x0`, `x1`, ... for an array.
    numeric_ : list of str
        Those that hold numbers.
    categories_ : dict of str to list of str
        The others, with the values that have a flag.
    lowest_, median_, highest_ : ndarray of shape (len(numeric_),)
        Statistics of the finite training values.
    had_gaps_ : ndarray of bool, of shape (len(numeric_),)

    Examples
    --------
    >>> table = pd.DataFrame({"bar": [1.0, None, 3.0], "oil": ["new", "old", "new"]})
    >>> TableEncoder().fit_transform(table)[1].tolist()
    [2.0, 1.0, 0.0, 1.0]
    """

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the columns, their statistics and their categories."""
        self.__dict__.pop("feature_names_in_", None)
        self.categories_: dict[str, list[str]] = {}
        if isinstance(X, pd.DataFrame):
            X = _with_text_names(X).infer_objects()
            if X.empty:
                raise ValueError(f"The table needs at least one row and one column; its shape is {X.shape}.")
            self.columns_: list[str] = list(X.columns)
            self.feature_names_in_ = np.array(self.columns_, dtype=object)
            self.categories_ = {name: _common(X[name]) for name in X if not _holds_numbers(X[name])}
        else:
            X = _checked(X)
            self.columns_ = [f"x{index}" for index in range(X.shape[1])]
        self.n_features_in_ = len(self.columns_)
        self.numeric_ = [name for name in self.columns_ if name not in self.categories_]
        numbers, _ = self._split(X)
        statistics = np.array([_statistics(column) for column in numbers.T]).reshape(-1, 3)
        self.lowest_, self.median_, self.highest_ = statistics.T.copy()
        self.had_gaps_ = np.asarray(np.isnan(numbers).any(axis=0))
        return self

    def transform(self, X: Any) -> Floats:
        """Give the finite numbers, of shape (n, len(get_feature_names_out())). They may share X's memory."""
        check_is_fitted(self)
        numbers, flags = self._split(X)
        if self.had_gaps_.any():
            flags.insert(0, np.isnan(numbers[:, self.had_gaps_]))
        finite = np.isfinite(numbers)
        if not finite.all():
            extreme = np.where(numbers > 0, self.highest_, self.lowest_)
            numbers = np.where(finite, numbers, np.where(np.isnan(numbers), self.median_, extreme))
        return np.hstack([numbers, *flags]) if flags else numbers

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Give the names of the output columns."""
        gaps = [f"{name} is missing" for name, had in zip(self.numeric_, self.had_gaps_, strict=True) if had]
        flags = [f"{name} = {value}" for name, values in self.categories_.items() for value in values]
        return np.array([*self.numeric_, *gaps, *flags], dtype=object)

    def _split(self, X: Any) -> tuple[Floats, list[Mask]]:
        """Give the numeric columns as they are, and the flags of each category column."""
        if not (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            if self.categories_:
                raise ValueError(f"X must be a data frame, since {list(self.categories_)} hold categories.")
            numbers = _checked(X)
            if numbers.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {numbers.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            return numbers, []
        X = _with_text_names(X)
        names = X.columns.tolist()
        if absent := set(self.columns_).difference(names):
            raise ValueError(f"The table lacks columns that the model was fitted on: {sorted(absent)}.")
        try:
            numbers = (X if names == self.numeric_ else X[self.numeric_]).to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            wrong = [name for name in self.numeric_ if not _holds_numbers(X[name].infer_objects())]
            raise ValueError(f"{wrong} held numbers when the model was fitted, but {error}.") from None
        flags = [
            pd.Index(values, dtype="str").get_indexer(_as_text(X[name]))[:, None] == np.arange(len(values))
            for name, values in self.categories_.items()
        ]
        return numbers, flags

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _checked(X: Any) -> Floats:
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
        return X  # scikit-learn's check would take longer than scoring a row does
    return np.asarray(check_array(X, dtype=np.float64, ensure_all_finite=False))


def _with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.columns.inferred_type != "string":
        frame = frame.rename(columns=str)
    if not frame.columns.is_unique:
        raise ValueError(f"Column names must differ; {frame.columns[frame.columns.duplicated()][0]!r} repeats.")
    return frame


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype.kind in "mMc":
        raise ValueError(f"Column {column.name!r} holds {column.dtype}; convert it to numbers or leave it out.")
    return bool(column.dtype.kind in "biuf" or column.isna().all())


def _as_text(column: pd.Series) -> pd.Series:
    """Give each value as text. The code 3 stays "3" when a gap has turned its column into floats."""
    codes, values = pd.factorize(column)
    texts = [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in values]
    return pd.Series(pd.array(texts, dtype="str").take(codes, allow_fill=True))


def _common(column: pd.Series) -> list[str]:
    counts = _as_text(column).value_counts().sort_index()
    return sorted(counts.nlargest(MAX_CATEGORIES).index)


def _statistics(column: Floats) -> Floats:
    finite = column[np.isfinite(column)]
    return np.quantile(finite, [0, 0.5, 1]) if len(finite) else np.zeros(3)
