"""Retraining of the `anomaly` model."""

import re
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from wearline.arrays import Mask
from wearline.data.dataset import Dataset, machine_of
from wearline.data.features import text_columns
from wearline.data.lives import REPAIR_EVENTS, find_boundaries, find_lives
from wearline.errors import UsageError
from wearline.estimators.anomaly import AnomalyDetector, Rows, find_runs
from wearline.evaluation.decision import Decision, Rule
from wearline.evaluation.episodes import fault_episodes
from wearline.evaluation.rules import conclude
from wearline.evaluation.sampling import sample_readings
from wearline.models.anomaly.gate import decide_promotion
from wearline.models.anomaly.model import AnomalyModel
from wearline.models.anomaly.performance import Holdout
from wearline.models.anomaly.selection import Selection, select_rows
from wearline.models.anomaly.signatures import FaultSignatures
from wearline.models.anomaly.stops import StopRule
from wearline.models.training import Challenger, Champion, TrainingJob
from wearline.readers import canonical
from wearline.settings.fleet import FleetSettings

_MIN_LEARNED_ROWS = 30
_MIN_EVALUATED_ROWS = 1024
_MAX_SIGNATURE_ROWS = 2000
_MIN_DEVIATION_DB = 3.0
_SPIKE_FEATURES = r"\.(?:skewness|peak_hz|peak_db|\w*kurtosis_db|\w+_factor_db)$"
"""The features of a recording that one knock can move. Lasting impacts show in the band and envelope levels."""


def train(job: TrainingJob) -> Challenger | None:
    """Train a challenger. A fleet whose readings all show a fault, or hold no numbers, has no use for one."""
    usable = job.data.usable()
    columns = _select_columns(usable.by_point()[0])
    if job.settings.kind == "waveform":
        columns = [name for name in columns if not re.search(_SPIKE_FEATURES, name)]
    if not columns or not (usable.readings["label"].isna() | (usable.readings["label"] == job.settings.normal)).any():
        return None
    data = job.data.with_numbers_as_times()
    series, order = data.by_point()
    model = _create_model(series, columns, job.settings)
    rows, selection = _build_training_rows(model, series, job.settings)

    is_untimed = np.isnan(rows.times)
    units = -1 - pd.factorize(series.readings["asset"])[0]
    is_learned, is_held_out, is_confirmed = selection
    if is_untimed.any():  # They have no later part, so whole units of them are held out.
        split, is_ok = job.split(usable), (data.readings["condition"] == "ok").to_numpy()
        positions = (is_ok.cumsum() - 1)[order]
        units = np.where(is_untimed, split.units[positions], units)
        is_held_out = is_held_out | (is_learned & is_untimed & split.held[positions])
        is_learned = is_learned & ~is_held_out
    counts = {"training_readings": int(is_learned.sum()), "held_out_readings": int(is_held_out.sum())}
    if is_learned.sum() < _MIN_LEARNED_ROWS:
        reason = (
            f"It takes {_MIN_LEARNED_ROWS} healthy or unlabelled readings to train on; there are {is_learned.sum()}."
        )
        return Challenger(None, lambda _: conclude([Rule("evidence", False, reason)], "promoted", ""))

    model.estimator.fit_rows(rows._replace(is_active=is_learned), columns, is_dated=data.dated)
    model.trained_on = series.readings["reading"].to_numpy()[is_learned]
    for history in job.load_histories() if job.load_histories else ():
        history_rows, _ = _build_training_rows(model, history.with_numbers_as_times().by_point()[0], job.settings)
        model.estimator.fit_machines(history_rows)
        last_times = pd.Series(history_rows.times).where(history_rows.is_active).groupby(history_rows.groups).max()
        model.trained_until |= last_times.groupby(machine_of).max().dropna().to_dict()

    model.warmup_starts = _find_warmup_starts(model, rows) if data.dated else {}

    inverse = np.argsort(order)
    episodes = fault_episodes(data.readings, job.settings.normal)
    holdout = Holdout(data, units[inverse], is_held_out[inverse], is_confirmed[inverse], episodes)
    model.signatures = _fit_signatures(model, holdout, is_learned[inverse], job)

    holdout = holdout.take(_find_evaluated_rows(holdout))

    def evaluate_challenger(champion: Champion | None) -> Decision:
        decision = decide_promotion(model, holdout, champion, job.settings)
        return replace(decision, evidence=decision.evidence | counts)

    return Challenger(model, evaluate_challenger)


def _create_model(series: Dataset, columns: list[str], settings: FleetSettings) -> AnomalyModel:
    # Half of the maximum rate, since later readings are never quite like the training readings.
    detector = AnomalyDetector(settings.gate.max_false_alarm_rate / 2, settings.gate.false_cases_per_asset_year)
    if settings.kind == "waveform":  # Wear moves many features together, so they must not explain each other.
        min_deviations = [_MIN_DEVIATION_DB * name.endswith("_db") for name in columns]
        detector.set_params(context=[], use_other_signals=False, accuracy=0.0, min_deviations=min_deviations)
    elif settings.context is not None:
        detector.set_params(context=[_find_context_column(name, columns) for name in settings.context])
    boundaries = find_boundaries(series.events, REPAIR_EVENTS)
    life_starts = {name: [repair.last_before for repair in repairs] for name, repairs in boundaries.items()}
    infer_stops = settings.kind == "table" and not settings.running_above and series.readings["time"].notna().any()
    return AnomalyModel(detector, columns, life_starts, StopRule.fit(series, infer_stops=bool(infer_stops)))


def _find_context_column(name: str, columns: list[str]) -> str:
    if canonical(name) not in columns:
        nearest = get_close_matches(canonical(name), columns, n=3, cutoff=0)
        raise UsageError(f"context has {name!r}, which is no column of measurements; the nearest are {nearest}")
    return canonical(name)


def _build_training_rows(model: AnomalyModel, series: Dataset, settings: FleetSettings) -> tuple[Rows, Selection]:
    rows, _ = model.build_rows(series, {})
    selection = select_rows(series, rows, settings.normal, model.estimator.horizon if series.dated else np.inf)
    return rows._replace(is_active=selection.is_learned, is_confirmed=selection.is_confirmed), selection


def _find_warmup_starts(model: AnomalyModel, rows: Rows) -> dict[str, float]:
    """Return by asset the time from which its readings rebuild its state: the hold-out, or a life that it learns."""
    starts = {}
    for run in find_runs(rows.groups, rows.lives):
        baseline = model.estimator.baselines_.get(rows.groups[run.start])
        running_times = rows.times[run][rows.is_active[run]]
        is_known = baseline and rows.lives[run.start] in baseline.lives and len(running_times)
        starts[rows.groups[run.start]] = running_times[-1] if is_known else rows.times[run.start]
    return dict(pd.Series(starts).fillna(-np.inf).groupby(machine_of).min())


def _find_evaluated_rows(holdout: Holdout) -> Mask:
    """Mark whole assets that have a fault or no times, and of the others twice their held-out end."""
    readings = holdout.data.readings
    assets = readings["asset"]
    needs_all = ((holdout.episodes >= 0) | readings["time"].isna()).groupby(assets).transform("any")
    held_out_counts = pd.Series(holdout.is_held_out).groupby(assets).transform("sum")
    is_valid = (readings["condition"] == "ok") & ~readings["suspect"]
    later_counts = is_valid[::-1].groupby(assets).cumsum()[::-1]
    return np.asarray(needs_all | (later_counts <= np.maximum(2 * held_out_counts, _MIN_EVALUATED_ROWS)))


def _fit_signatures(
    model: AnomalyModel, holdout: Holdout, is_learned: Mask, job: TrainingJob
) -> FaultSignatures | None:
    """Learn the directions of the labelled faults, with the suspect readings that show them at their mildest."""
    readings = holdout.data.readings
    labels = readings["label"].groupby(holdout.episodes).bfill()
    rows = np.flatnonzero((holdout.episodes >= 0) & (readings["condition"] == "ok"))
    if job.fingerprints is None and not len(rows):
        return None
    examples = readings[["reading"]].assign(label=labels).iloc[rows]
    examples = examples.iloc[sample_readings(examples, _MAX_SIGNATURE_ROWS, seed=job.settings.seed)]
    scores, departures = model.assess(holdout.data)
    faults = {}
    if job.fingerprints is not None:
        chart = job.fingerprints.reindex(columns=model.columns).to_numpy(np.float64)
        faults = {str(name): row[None] for name, row in zip(job.fingerprints.index, chart, strict=True)}
    for label, indices in examples.groupby("label").groups.items():
        # Readings that look healthy have no direction, and would make every direction familiar.
        flagged = departures[indices][scores[indices] > 1]
        faults[label] = flagged if len(flagged) else np.nan_to_num(departures[indices]).mean(axis=0)[None]
    healthy = departures[is_learned]
    return FaultSignatures(healthy[:: len(healthy) // _MAX_SIGNATURE_ROWS + 1], faults)


def _select_columns(series: Dataset) -> list[str]:
    """Return the columns of numbers, except blank ones and counters, which never return to an earlier value."""
    is_same_life = np.diff(find_lives(series.readings, find_boundaries(series.events)).ids) == 0
    texts = text_columns(series.features)

    def is_counter(column: pd.Series) -> bool:
        steps = np.diff(column.to_numpy(np.float64))[is_same_life]
        return len(steps) >= _MIN_LEARNED_ROWS and (steps > 0).mean() > 0.5 and (steps < 0).mean() < 0.01

    return [
        name
        for name, column in series.features.items()
        if name not in texts and column.notna().any() and not is_counter(column)
    ]
