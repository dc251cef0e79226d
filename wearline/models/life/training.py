"""Training a fleet's `life` challenger."""

from difflib import get_close_matches

import numpy as np

from wearline.errors import UsageError
from wearline.estimators.base import Histories
from wearline.estimators.life import LifeColumns, RULRegressor
from wearline.evaluation.decision import Decision
from wearline.models.life.gate import Holdout, LifeGate
from wearline.models.life.holdout import hold_out, observed_lives
from wearline.models.life.model import LifeModel
from wearline.models.training import Challenger, TrainingJob


def train(job: TrainingJob) -> Challenger | None:
    """Give a challenger, or None for a fleet with no times, or with neither a failure nor a failure level."""
    data, settings = job.data.by_point()[0], job.settings
    has_level = settings.life.failure_level is not None
    if data.readings["time"].isna().all() or not (has_level or (data.events["event"] == "failure").any()):
        return None
    lives = observed_lives(data)
    histories = lives.histories
    if not len(histories) or not (has_level or histories.failed.any()):
        reason = "No failure event follows a usable reading of its asset. Check the events' assets and times."
        return Challenger(None, lambda _: Decision("insufficient_evidence", reason))
    _check_indicator(settings.life.indicator, histories)

    held = hold_out(lives, job.sides.setdefault("life", {}), share=settings.holdout, seed=settings.seed)
    held_failures = lives.failures(held)
    # A hold-out too small to judge on would only take failures away from a model that has very few.
    judged = settings.gate.min_units <= held_failures < lives.failures(histories.failed)
    training = histories.take(~held[histories.life]) if judged else histories

    estimator = RULRegressor("asset", "time", **settings.life.model_dump(), random_state=settings.seed)
    life_columns = LifeColumns("asset", "time")
    life_columns.time_is_age = lives.time_is_age
    estimator.fit_lives(training, life_columns, most="trees" if judged else "fleet_curve")
    model = LifeModel(estimator, data, time_is_age=lives.time_is_age)

    holdout = None
    if judged:
        readings = (lives.of_reading >= 0) & held[lives.of_reading]
        holdout = Holdout(data, readings, histories.take(held[histories.life]), training)
    leaks = _leaking_features(training, [name for name in model.columns if name not in settings.keep])
    gate = LifeGate(model, holdout, held_failures, leaks, settings.gate, settings.seed)
    return Challenger(model, gate.decide)


def _check_indicator(indicator: str | None, lives: Histories) -> None:
    if indicator is None:
        return
    numeric = lives.numeric
    if indicator not in numeric:
        nearest = get_close_matches(indicator, numeric, n=3, cutoff=0)
        raise UsageError(f"life.indicator is {indicator!r}, which is no numeric feature; the nearest are {nearest}")
    if np.isnan(lives.numbers(indicator)).all():
        raise UsageError(f"life.indicator is {indicator!r}, which no usable reading has a value for")


def _leaking_features(lives: Histories, columns: list[str]) -> list[str]:
    """Name the features that count down to failure exactly, as a column of answers left in a table does."""
    if lives.failed.sum() < 3 or np.ptp(lives.ends[lives.failed]) < 0.1 * lives.ends.max():
        return []  # where lives are alike in length, an honest hour meter does so too
    late = lives.take(lives.failed[lives.life] & (lives.remaining <= lives.ends[lives.life] / 3))
    found = []
    for name in late.numeric:
        values = late.numbers(name) if name in columns else np.empty(0)
        seen = ~np.isnan(values)
        if seen.sum() <= 10 or not np.ptp(values[seen]) * np.ptp(late.remaining[seen]):
            continue
        if abs(np.corrcoef(values[seen], late.remaining[seen])[0, 1]) > 0.9999:
            found.append(name)
    return found
