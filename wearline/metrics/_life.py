"""Scores of remaining-life estimates, for which too late is worse than too early."""

import numpy as np
from numpy.typing import ArrayLike

from wearline.arrays import Floats


def nasa_score(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Give the sum of exp(-d / 13) - 1 over early estimates and exp(d / 10) - 1 over late ones.

    Here d is predicted less true life. The score is that of the PHM 2008 challenge (Saxena, Goebel, Simon and
    Eklund), and its constants are in engine cycles. Lower is better, and it grows with the number of rows.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted lives.

    Returns
    -------
    float
        0 for perfect estimates.

    Examples
    --------
    >>> from wearline.metrics import nasa_score
    >>> round(nasa_score([50], [60]), 2), round(nasa_score([50], [40]), 2)
    (1.72, 1.16)
    """
    errors = _errors(y_true, y_pred)
    with np.errstate(over="ignore"):
        return float(np.expm1(np.maximum(errors / 10, -errors / 13)).sum())


def late_share(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Give the share of estimates that promise more life than there was.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted lives.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from wearline.metrics import late_share
    >>> late_share([10, 20], [12, 15])
    0.5
    """
    return float(np.mean(_errors(y_true, y_pred) > 0))


def interval_coverage(y_true: ArrayLike, intervals: ArrayLike) -> float:
    """Give the share of true values inside their (low, high) rows, ends included. A NaN end is a miss.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        True lives.
    intervals : array-like of shape (n, 2)
        The low and high end of each range.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from wearline.metrics import interval_coverage
    >>> interval_coverage([10, 20], [[8, 12], [5, 15]])
    0.5
    """
    ends = np.asarray(intervals, dtype=np.float64)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(f"intervals must have the shape (n, 2); got {ends.shape}.")
    return float(np.mean((_errors(y_true, ends[:, 0]) <= 0) & (_errors(y_true, ends[:, 1]) >= 0)))


def _errors(y_true: ArrayLike, y_pred: ArrayLike) -> Floats:
    truth, predicted = np.asarray(y_true, dtype=np.float64), np.asarray(y_pred, dtype=np.float64)
    if truth.ndim != 1 or truth.shape != predicted.shape:
        raise ValueError(f"There must be one estimate for each true value; got {predicted.shape} for {truth.shape}.")
    return predicted - truth
