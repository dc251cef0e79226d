"""Inference of the operating context: the signals that drive the others."""

import re
from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats

_CONTEXT_NAME = re.compile(
    r"(?<![a-z])(speed|rpm|load|power|torque|ambient|outdoor|outside|wind|setpoint)(?![a-z])", re.IGNORECASE
)
_DIFFERENCE_LAG = 8


def find_named_context(names: Sequence[str]) -> list[int]:
    """Return the indices of the names that contain a word for a speed, a load or the weather."""
    return [index for index, name in enumerate(names) if _CONTEXT_NAME.search(name)]


def select_context(
    standardized: Floats, known: list[int], *, min_lead: float, min_gain: float, max_count: int
) -> list[int]:
    """Add to the `known` context, greedily and by highest lead, the signals that reach `min_lead` or `min_gain`.

    A signal's lead is the mean squared partial correlation of its changes with the others' next changes, less that in
    the other direction, as in a test of Granger causality. Its gain is the fraction of the others' variance that it
    explains at the same time. Both use short-term changes, so that slow wear is not taken for context.
    """
    signal_count = standardized.shape[1]
    lag = int(np.clip(len(standardized) // _DIFFERENCE_LAG, 1, _DIFFERENCE_LAG))
    changes = standardized[lag:] - standardized[:-lag]
    changes /= np.maximum(np.linalg.norm(changes, axis=0), 1e-9)
    consecutive_changes = np.hstack([changes[:-1], changes[1:]])
    covariance = consecutive_changes.T @ consecutive_changes
    chance_level = 5 / len(changes)  # The squared correlation of independent signals is about 1 / rows.
    selected: list[int] = []
    while len(selected) < max(len(known), min(max_count, signal_count // 2)):
        leads, gains = _compute_influence(covariance)
        is_candidate = (leads >= min_lead + chance_level) | (gains >= min_gain + chance_level)
        if len(selected) < len(known):
            index = known[len(selected)]
        elif is_candidate.any():
            index = int(np.where(is_candidate, leads, -np.inf).argmax())
        else:
            break
        selected.append(index)
        for column in (index, index + signal_count):
            covariance -= np.outer(covariance[column], covariance[column]) / (covariance[column, column] + 1e-3)
    return selected


def _compute_influence(covariance: Floats) -> tuple[Floats, Floats]:
    """Return each signal's lead and gain, from the covariance of the changes at one row and at the next."""
    count = len(covariance) // 2
    variances = np.diag(covariance) + 1e-3
    simultaneous = covariance[:count, :count] ** 2 / variances[:count, None]
    lagged = covariance[:count, count:] ** 2 / np.outer(variances[:count], variances[count:])
    leads = lagged.sum(axis=1) - lagged.sum(axis=0)
    gains = simultaneous.sum(axis=1) - np.diag(simultaneous)
    return leads / max(count - 1, 1), gains / max(count - 1, 1)
