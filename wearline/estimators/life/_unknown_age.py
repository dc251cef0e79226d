"""Ranges for a life that was first seen at an unknown age, calibrated on past lives whose start is cut off."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from wearline.arrays import Floats
from wearline.estimators.base import Histories
from wearline.estimators.life._ranges import Ranges

_AGE_EDGES = (0, 1 / 8, 1 / 2, np.inf)
"""In horizons. The longer a life has been observed, the less its unknown start matters."""
_TAIL_FACTOR = 0.2
"""The misses gather in the lives that are first seen late, so the lower tail is only this fraction of its level."""
_MIN_COPIES = 64
_MIN_FAILURES = 3

type RangesByAge = list[tuple[float, Ranges]]
"""In ascending order, the observed age from which each table applies."""


def truncate_starts(lives: Histories) -> Histories:
    """Return copies of each life that start at evenly spread fractions of it, with their earlier age forgotten."""
    copy_count = max(_MIN_COPIES // len(lives.ends), 2)
    sources = np.repeat(np.arange(len(lives.ends)), copy_count)
    offsets = np.random.default_rng(0).random(len(lives.ends))[sources]
    fractions = (np.arange(len(sources)) % copy_count + offsets) / copy_count
    firsts = lives.bounds[sources] + (fractions * lives.sizes[sources]).astype(np.intp)
    sizes = lives.bounds[sources + 1] - firsts
    rows = np.concatenate([np.arange(first, first + size) for first, size in zip(firsts, sizes, strict=True)])
    return replace(
        lives,
        rows=lives.rows[rows],
        age=lives.age[rows] - np.repeat(lives.age[firsts], sizes),
        bounds=np.r_[0, sizes.cumsum()],
        from_new=np.zeros(len(sources), bool),
        ends=lives.ends[sources] - lives.age[firsts],
        failed=lives.failed[sources],
        signals=lives.signals[rows],
    )


def fit_ranges_by_age(estimates: Floats, copies: Histories, horizon: float) -> RangesByAge:
    """Fit a table for each band of observed age, from cross-validated `estimates` for the rows of `copies`."""
    tables = []
    for low, high in pairwise(np.multiply(_AGE_EDGES, horizon)):
        rows = (copies.age >= low) & (copies.age < high)
        if (band := copies.take(rows)).failed.sum() >= _MIN_FAILURES:
            tables.append((float(low), Ranges().fit(estimates[rows], band, horizon)))
    return tables


def compute_quantiles_by_age(tables: RangesByAge, estimates: Floats, ages: Floats, level: float) -> Floats:
    quantiles = estimates
    level = _TAIL_FACTOR * level if level < 0.5 else level
    for first_age, ranges in tables:
        quantiles = np.where(ages >= first_age, ranges.quantile(estimates, level), quantiles)
    return quantiles
