"""The curve of one indicator from the onset of wear to its failure level, updated a reading at a time."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from numba import njit

from wearline.arrays import Codes, Floats, Mask
from wearline.estimators.base import Histories
from wearline.estimators.life._state import contiguous

# In units of 1 / scale. The slowest is as good as a straight line.
_RATES = 2.0 ** np.concatenate([[-4, -2], np.arange(-1, 5, 0.4), np.arange(5, 9)])
_SCALARS = 11
_REPLAYED_ROWS = 5000
# A curve is never quite the true shape, however well it fits; in the logarithm of remaining life.
_SHAPE_SPREAD = 0.3


@dataclass(frozen=True)
class TrendFit:
    """By row: the age at onset, the fitted level and slope, and the log-normal time to the failure level."""

    onset: Floats
    level: Floats
    slope: Floats
    median: Floats
    log_spread: Floats
    offset: float = 0.0  # added before the logarithm, so that an estimate of nothing left has a range too

    def quantile(self, level: float) -> Floats:
        factor = np.exp(NormalDist().inv_cdf(level) * self.log_spread)
        return np.asarray(np.maximum((self.median + self.offset) * factor - self.offset, 0))


class OnsetCurve:
    """Fits level + slope (exp(k t) - 1) / k to the readings since the onset, averaged over the rate k."""

    state_size = _SCALARS + 3 * len(_RATES)

    def fit(self, values: Floats, lives: Histories, onset_level: float | None, failure_level: float | None) -> Self:
        """Take the levels that are given, and learn the failure level otherwise."""
        self.scale = float(np.median(lives.ends)) or 1.0
        histories = [part[~np.isnan(part)] for part in np.split(values, lives.bounds[1:-1])]
        if not any(map(len, histories)):
            raise ValueError("The indicator has no values.")
        start = np.median([np.median(part[: len(part) // 10 + 1]) for part in histories if len(part)])
        self.failure_spread, self.usual_start = 0.0, np.nan
        if failure_level is None:
            lasts = [part[-3:].mean() for part, end in zip(histories, lives.failed, strict=True) if end and len(part)]
            if not lasts:
                raise ValueError("A failure level must be given, or a life that ran to failure to learn it from.")
            failure_level, self.usual_start = float(np.median(lasts)), float(start)
            # A tenth of the whole rise stands in for the spread that few failures cannot show.
            squares = np.var(lasts) * len(lasts) + (0.1 * (failure_level - start)) ** 2
            self.failure_spread = float(np.sqrt(squares / len(lasts)))
        if onset_level == failure_level:
            raise ValueError(f"The onset level and the failure level must differ; both are {failure_level:g}.")
        self.onset_level, self.failure_level = onset_level, failure_level
        self.direction = 1.0 if failure_level >= (start if onset_level is None else onset_level) else -1.0
        self.extra_spread = self.wear_time = 0.0
        if lives.failed.any():
            failed = lives.failed[lives.life]
            self._replay(values[failed], lives.take(failed))
        return self

    def _replay(self, values: Floats, lives: Histories) -> None:
        """Learn from the failures how long wear lasts, and how much wider the ranges must be to hold."""
        wanted = lives.thinned(_REPLAYED_ROWS)
        trend = self.follow(values, lives, wanted, np.zeros((len(lives.ends), self.state_size)))
        lives, answered = lives.take(wanted), ~np.isnan(trend.median)
        self.wear_time = float(np.median(np.nan_to_num(lives.ends - trend.onset[lives.bounds[1:] - 1])))
        if answered.any():
            misses = np.log((lives.remaining + trend.offset) / (trend.median + trend.offset))
            lacking = ((misses / NormalDist().inv_cdf(0.95)) ** 2 - trend.log_spread**2)[answered]
            needed = np.quantile(lacking, 0.9, weights=lives.take(answered).weights, method="inverted_cdf")
            self.extra_spread = float(np.sqrt(max(needed, 0) * (1 + 1 / len(lives.ends))))

    def follow(self, values: Floats, lives: Histories, wanted: Mask, state: Floats) -> TrendFit:
        """Give the fitted trend at the wanted rows. `state` has a row for each life, zero at first, and is updated."""
        sign = self.direction
        onset_level = np.nan if self.onset_level is None else sign * self.onset_level
        levels = float(onset_level), sign * self.failure_level, self.failure_spread, sign * self.usual_start
        found = np.full((len(values), 5), np.nan)
        with contiguous(state) as sums:
            _follow(sign * values, lives.age, lives.bounds, wanted, _RATES / self.scale, *levels, sums, found)
        onset, level, slope, median, log_spread = found[wanted].T
        return TrendFit(
            onset, sign * level, sign * slope, median, np.hypot(log_spread, self.extra_spread), self.scale / 100
        )


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _follow(
    values: Floats,
    age: Floats,
    bounds: Codes,
    wanted: Mask,
    rates: Floats,
    onset_level: float,
    failure_level: float,
    failure_spread: float,
    usual_start: float,
    state: Floats,
    found: Floats,
) -> None:
    """Keep Welford's sums for each rate, with time counted back from the latest reading so none overflows."""
    work = np.empty((5, len(rates)))
    given = np.isnan(usual_start)
    fades, fade_step = np.empty(len(rates)), -1.0
    for life in range(len(bounds) - 1):
        seen, last_age, last, smooth, noise, baseline, calm, onset, n, mean, syy = state[life, :_SCALARS]
        sums = state[life, _SCALARS:].reshape(3, len(rates))
        for row in range(bounds[life], bounds[life + 1]):
            value = values[row]
            if not np.isnan(value):
                if seen == 0:
                    last_age, last, smooth, baseline, onset = age[row], value, value, value, -1.0
                seen += 1
                # A jump counts in full only once the next reading bears it out.
                leap = 5 * noise + 0.1 * abs(failure_level - baseline)
                value = min(max(value, min(last, smooth) - leap), max(last, smooth) + leap)
                noise += (0.886 * min(abs(value - last), leap) - noise) / min(max(seen - 1, 1), 50)  # as an sd
                smooth += (value - smooth) / min(seen, 4)
                if np.isnan(onset_level):
                    rise = max(0.1 * (failure_level - baseline), (1.3 + 10 / seen) * noise)
                    worn = smooth - baseline > rise * (1 if onset < 0 else 0.5) or (given and smooth >= failure_level)
                else:
                    worn = smooth >= onset_level - (0 if onset < 0 else noise)
                if not worn:
                    onset = -1.0
                    calm += 1
                    baseline += (value - baseline) / calm
                elif onset < 0:
                    onset = age[row]

                # The fit starts from the few readings before the onset, and leans ever more on later ones.
                keep = 1 - 0.6 / max(n, 1) if worn else 0.75
                if age[row] - last_age != fade_step:
                    fade_step = age[row] - last_age
                    for k in range(len(rates)):
                        fades[k] = np.exp(-rates[k] * fade_step)
                n = n * keep + 1
                share, miss = (n - 1) / n, value - mean
                mean += miss / n
                syy = syy * keep + share * miss * miss
                for k in range(len(rates)):
                    x = fades[k] * sums[0, k] + (fades[k] - 1) / rates[k]
                    sums[0, k] = x * share
                    sums[1, k] = sums[1, k] * keep * fades[k] ** 2 + share * x * x
                    sums[2, k] = sums[2, k] * keep * fades[k] - share * x * miss
                last_age, last = age[row], values[row]
            if wanted[row] and seen > 0 and onset >= 0:
                found[row, 0] = onset
                # A learned level says less about a machine that started far from where the others did.
                spread = 0.0 if given else np.hypot(failure_spread, 0.7 * (baseline - usual_start))
                _extend(sums, n, mean, syy, rates, failure_level, spread, work, found[row])
                if np.isnan(found[row, 3]) and smooth >= failure_level + spread:
                    found[row, 3] = found[row, 4] = 0
                found[row, 3] = np.maximum(found[row, 3] - (age[row] - last_age), 0)
        for place, kept in enumerate((seen, last_age, last, smooth, noise, baseline, calm, onset, n, mean, syy)):
            state[life, place] = kept


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _extend(
    sums: Floats,
    n: float,
    mean: float,
    syy: float,
    rates: Floats,
    failure_level: float,
    failure_spread: float,
    work: Floats,
    found: Floats,
) -> None:
    """Extend each rate's curve to the failure level, and mix the answers by how well the curves fit."""
    if n < 3.5 or sums[1, 0] <= 0:
        return
    score, level, slope, log_time, variance = work[0], work[1], work[2], work[3], work[4]
    span, best = -2 * sums[0, 0], -np.inf
    independent = min(n, 40.0)  # neighbouring readings of a long record share their errors
    for k in range(len(rates)):
        sxx = max(sums[1, k], 1e-300)
        slope[k] = sums[2, k] / sxx
        level[k] = mean - slope[k] * sums[0, k]
        noise = max(syy - slope[k] * sums[2, k], 1e-12 * syy + 1e-300) / n * (n / (n - 2))
        score[k] = -0.5 * (independent - 2) * np.log(noise) - 0.5 * (rates[k] * span / 4) ** 2
        best, log_time[k] = max(best, score[k]), np.nan
        if slope[k] > 0 and slope[k] ** 2 * sxx * independent / n > 4 * noise:
            uncertainty = failure_spread**2 + noise / independent
            # The machine still runs, so its own failure level lies above its present one.
            gap = failure_level - level[k]
            gap = (gap + np.sqrt(gap * gap + 2.5 * uncertainty)) / 2
            time = max(np.log1p(rates[k] * gap / slope[k]) / rates[k], 1e-6 * span)
            lever = (gap / slope[k] - sums[0, k]) ** 2 / sxx * n / independent
            log_time[k] = np.log(time)
            variance[k] = min((uncertainty + lever * noise) / ((slope[k] + rates[k] * gap) * time) ** 2, 1.0)
    total = rising = first = second = fitted_level = fitted_slope = 0.0
    for k in range(len(rates)):
        weight = np.exp(score[k] - best)
        total += weight
        fitted_level += weight * level[k]
        fitted_slope += weight * slope[k]
        if not np.isnan(log_time[k]):
            rising += weight
            first += weight * log_time[k]
            second += weight * (log_time[k] ** 2 + variance[k])
    found[1], found[2] = fitted_level / total, fitted_slope / total
    if rising > total / 2:
        found[3] = np.exp(first / rising)
        found[4] = np.sqrt(second / rising - (first / rising) ** 2 + _SHAPE_SPREAD**2)
