"""Ga, Fa and Pa: means over the minority classes, each taken against all other rows."""

from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import ArrayLike

from wearline.arrays import Floats


def class_gmeans(confusion: ArrayLike) -> Floats:
    """Give sqrt(recall x specificity) of each class.

    Parameters
    ----------
    confusion : array-like of shape (..., true, predicted)
        One or more confusion matrices.

    Returns
    -------
    ndarray of shape (..., classes)
        Each class's G-mean against all the others.

    Examples
    --------
    >>> from wearline.metrics import class_gmeans
    >>> class_gmeans([[90, 0], [9, 1]]).round(3)
    array([0.316, 0.316])
    """
    counts = np.asarray(confusion, dtype=np.float64)
    caught = np.diagonal(counts, axis1=-2, axis2=-1)
    true = counts.sum(axis=-1)
    others = true.sum(axis=-1, keepdims=True) - true
    false = counts.sum(axis=-2) - caught
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.sqrt(caught / true * np.maximum(1 - false / others, 0)))


def minority_gmean(y_true: ArrayLike, y_pred: ArrayLike, *, normal: Hashable | None = None) -> float:
    """Give Ga, the mean over the minority classes of sqrt(recall x specificity).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted labels.
    normal : label, optional
        The healthy label. The minority classes are those in `y_true` other than it or, when it is not
        given, other than the largest.

    Returns
    -------
    float
        NaN when `y_true` has fewer than two classes, since recall or specificity is then undefined.

    References
    ----------
    Ma, Yue, Zhao and others, on diagnosing axial piston pumps with a balanced random forest (in Chinese).

    Examples
    --------
    >>> from wearline.metrics import minority_gmean
    >>> round(minority_gmean(["ok"] * 90 + ["bad"] * 10, ["ok"] * 99 + ["bad"], normal="ok"), 3)
    0.316
    """
    return _minority_mean(class_gmeans, y_true, y_pred, normal)


def minority_f1(y_true: ArrayLike, y_pred: ArrayLike, *, normal: Hashable | None = None) -> float:
    """Give Fa, the mean F1 of the minority classes, which are chosen as in `minority_gmean`.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted labels.
    normal : label, optional
        The healthy label.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from wearline.metrics import minority_f1
    >>> round(minority_f1(["ok", "ok", "ok", "bad"], ["ok", "ok", "bad", "bad"], normal="ok"), 3)
    0.667
    """
    return _minority_mean(
        lambda counts: 2 * np.diag(counts) / (counts.sum(axis=0) + counts.sum(axis=1)), y_true, y_pred, normal
    )


def minority_precision(y_true: ArrayLike, y_pred: ArrayLike, *, normal: Hashable | None = None) -> float:
    """Give Pa, the mean precision of the minority classes. A class that is never predicted scores 0.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted labels.
    normal : label, optional
        The healthy label.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from wearline.metrics import minority_precision
    >>> minority_precision(["ok", "ok", "ok", "bad"], ["ok", "ok", "bad", "bad"], normal="ok")
    0.5
    """
    return _minority_mean(lambda counts: np.diag(counts) / np.maximum(counts.sum(axis=0), 1), y_true, y_pred, normal)


def false_alarm_rate(y_true: ArrayLike, y_pred: ArrayLike, *, normal: Hashable) -> float:
    """Give the share of healthy rows that were called something else; NaN with no healthy row.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted labels.
    normal : label
        The healthy label.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from wearline.metrics import false_alarm_rate
    >>> round(false_alarm_rate(["ok", "ok", "ok", "bad"], ["ok", "ok", "bad", "bad"], normal="ok"), 3)
    0.333
    """
    classes, counts = confusion_matrix(y_true, y_pred)
    if normal not in classes:
        return float("nan")
    healthy = classes.index(normal)
    with np.errstate(invalid="ignore"):
        return float(1 - counts[healthy, healthy] / counts[healthy].sum())


def confusion_matrix(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[list[Hashable], Floats]:
    """Give the sorted labels of both arguments, and the counts by (true, predicted)."""
    truth, predicted = np.asarray(y_true), np.asarray(y_pred)
    if truth.ndim != 1 or truth.shape != predicted.shape:
        raise ValueError(
            f"y_true and y_pred must be flat and equally long; got shapes {truth.shape} and {predicted.shape}."
        )
    if len(truth) and isinstance(truth[0], str) != isinstance(predicted[0], str):
        raise ValueError("y_true and y_pred must both hold text or both hold numbers.")
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    size = len(classes)
    counts = np.bincount(codes[: len(truth)] * size + codes[len(truth) :], minlength=size * size)
    return classes.tolist(), counts.reshape(size, size).astype(np.float64)


def _minority_mean(
    score: Callable[[Floats], Floats], y_true: ArrayLike, y_pred: ArrayLike, normal: Hashable | None
) -> float:
    classes, counts = confusion_matrix(y_true, y_pred)
    sizes = counts.sum(axis=1)
    minority = sizes > 0
    if minority.sum() < 2:
        return float("nan")
    if normal is None:
        minority[sizes.argmax()] = False
    elif normal in classes:
        minority[classes.index(normal)] = False
    return float(score(counts)[minority].mean())
