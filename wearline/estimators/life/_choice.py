"""The choice among the families, by cross-validation over lives."""

from typing import Any, NamedTuple

import numpy as np

from wearline.arrays import Floats, Mask
from wearline.estimators.base import Histories
from wearline.estimators.life._families import Design, Families, FitOptions

FAILURES_TO_VALIDATE = 3
_FAILURES_TO_TRUST_TREES = 20
_FOLDS = 5
_VALIDATION_ROWS = 20_000


class Choice(NamedTuple):
    """The chosen design, its cross-validated estimates for a sample of rows, each family's error, and the folds.

    Each fold has its fitted families, and marks the lives that it held out.
    """

    design: Design
    estimates: Floats
    sample: Histories
    leaderboard: list[dict[str, Any]]
    folds: list[tuple[Families, Mask]]


def designs_of(names: list[str], *, has_indicator: bool) -> list[Design]:
    """List the families' designs from the most preferred: the simpler first, and with the late stage before without."""
    if names == ["age"]:
        return [Design("age", staged=False)]
    designs = [Design(name, staged) for name in names if name != "age" for staged in (True, False)]
    if "age" in names:
        # This is age alone where no sensor shows a late stage. The trend of a named indicator comes before it.
        designs.insert(2 * has_indicator, Design("trend", extended=False))
    return designs


def choose(names: list[str], lives: Histories, options: FitOptions) -> Choice:
    """Give the most preferred design that is within one standard error of the best."""
    designs = designs_of(names, has_indicator=options.indicator is not None)
    scored = [*designs, Design("age", staged=False)]
    folds = _fit_folds(scored, lives, options)
    estimates, sample = predict_held_out(folds, scored, lives)
    errors = np.array([errors_by_life(values, sample, options.horizon) for values in estimates])
    best = simplest_good(errors[:-1])
    if designs[best].family == "fleet_curve" and lives.failed.sum() >= _FAILURES_TO_TRUST_TREES:
        # Trees gain most on the few lives that fit the curve badly, and those same lives inflate the standard error.
        best += int(errors[best:-1].mean(axis=1).argmin())
    rmse = np.sqrt(errors.mean(axis=1))
    by_family = {name: rmse[[design.family == name for design in scored]].min() for name in names}
    by_family[designs[best].family] = rmse[best]
    leaderboard = [{"name": name, "rmse": float(error)} for name, error in by_family.items()]
    return Choice(designs[best], estimates[best], sample, leaderboard, folds)


def _fit_folds(designs: list[Design], lives: Histories, options: FitOptions) -> list[tuple[Families, Mask]]:
    fold_count = min(_FOLDS, int(lives.failed.sum()))
    # Assigned in order of length, so that each fold has its share of failures, short and long.
    folds = np.argsort(np.lexsort((lives.ends, lives.failed))) % fold_count
    masks = [folds == index for index in range(fold_count)]
    return [(Families(designs, lives.take(~is_held[lives.life]), options), is_held) for is_held in masks]


def predict_held_out(
    folds: list[tuple[Families, Mask]], designs: list[Design], lives: Histories
) -> tuple[Floats, Histories]:
    """Return each design's out-of-fold estimates for a sample of rows, and that sample.

    `lives` may hold several consecutive copies of each life that the folds were made of.
    """
    is_sampled = lives.thinned(_VALIDATION_ROWS)
    estimates = np.empty((len(designs), is_sampled.sum()))
    for families, is_held in folds:
        rows = np.repeat(is_held, len(lives.ends) // len(is_held))[lives.life]
        estimates[:, rows[is_sampled]] = families.follow(designs, lives.take(rows), is_sampled[rows]).estimates
    return estimates, lives.take(is_sampled)


def errors_by_life(estimates: Floats, lives: Histories, horizon: float) -> Floats:
    """Give each life's mean squared error, over the rows whose capped remaining life is known."""
    return lives.means((estimates - np.minimum(lives.remaining, horizon)) ** 2, lives.known(horizon))


def simplest_good(errors: Floats) -> int:
    """Give the first design within one standard error of the best, from errors of shape (designs, lives)."""
    excess = errors - errors[errors.mean(axis=1).argmin()]
    return int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / np.sqrt(errors.shape[1])))
