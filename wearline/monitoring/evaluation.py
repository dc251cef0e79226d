"""Running every indicator over a batch of readings."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearline.alarms import persistence
from wearline.alarms.indicators import Indicator, IndicatorContext, IndicatorResult, Reading
from wearline.arrays import Codes, Mask, finite_or_none
from wearline.data.indicators import IndicatorRow, Reason, SeriesKey, Status
from wearline.data.workspace import Fleet
from wearline.errors import RegistryError, UsageError
from wearline.models import KINDS, kinds_by_rank
from wearline.monitoring import indicators
from wearline.registry.index import Index
from wearline.registry.versions import decision_of, read_manifest

_INDICATORS: dict[str, Indicator] = {
    "velocity": indicators.check_velocity,
    "rms": indicators.check_rms,
    "diagnosis": indicators.check_diagnosis,
}
DEFAULT_PERSISTENCE = {"velocity": persistence.LIMIT, "rms": persistence.LIMIT, "diagnosis": persistence.DIAGNOSIS}
"""By indicator, where it differs from `persistence.DEFAULT`."""
_UNSPECIFIC = (Reason.ANOMALY, Reason.UNKNOWN_FAULT)


class Evaluation:
    """The indicators' results for `rows`, which have their predictions, `position`, limits and baselines.

    Attributes
    ----------
    signals
        The values of each column of a table. Recordings have none.
    statuses
        The highest status of each reading.
    is_scored
        Every `serving` model type has a prediction for the reading, and one can tell normal from abnormal.
    is_validated
        One of the models that scored it has passed the gate.
    """

    def __init__(
        self, fleet: Fleet, rows: pd.DataFrame, features: pd.DataFrame, *, dated: bool, serving: Collection[str]
    ) -> None:
        self.signals = {str(name): column.to_numpy() for name, column in features.items()}
        self._rows = rows
        self._column_names = list(rows.columns)
        self._source = fleet.source.name
        self._columns: dict[str, NDArray[Any]] = {}
        models = {kind: partial(_check_model, kind) for kind in kinds_by_rank()}
        checks = _INDICATORS | models | {"clipping": indicators.check_clipping}
        self.results = {
            name: check(rows, IndicatorContext(fleet, dated, partial(_load_evidence, fleet, name)))
            for name, check in checks.items()
        }
        self.statuses: Codes = np.maximum.reduce([result.statuses for result in self.results.values()])

        is_known = {kind: self.results[kind].statuses != Status.UNKNOWN for kind in KINDS}
        self.is_validated: Mask = np.any([is_known[kind] & _is_validated(rows, kind) for kind in KINDS], axis=0)
        self.is_scored: Mask = np.any(list(is_known.values()), axis=0)
        for kind in serving:
            self.is_scored &= rows[f"{kind}_version"].notna().to_numpy()

    def get_column(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            values = self._rows[name]
            is_plain = isinstance(values.dtype, np.dtype)
            self._columns[name] = values.to_numpy() if is_plain else values.to_numpy(object, na_value=None)
        return self._columns[name]

    def get_reading(self, index: int) -> Reading:
        """Return one reading as JSON data, with None for a missing or infinite value."""
        values = {name: self.get_column(name).item(index) for name in self._column_names}
        return {name: finite_or_none(value) if isinstance(value, float) else value for name, value in values.items()}

    def get_indicator_row(self, indicator: str, index: int) -> IndicatorRow:
        """Return an indicator's row for an abnormal reading."""
        reading = self.get_reading(index)
        row = self.results[indicator].build_row(reading)
        row.status = Status(self.results[indicator].statuses[index])
        row.series = SeriesKey(reading["asset"], self._source, reading["point"])
        row.position = reading["position"]
        row.timestamp = reading["time"]
        row.point = reading["point"] or row.point
        return row

    def get_violations(self, index: int) -> list[IndicatorRow]:
        """Return the abnormal rows of one reading, in the order of `sort_violations`."""
        names = [name for name, result in self.results.items() if result.statuses[index] >= Status.WATCH]
        return sort_violations([self.get_indicator_row(name, index) for name in names])

    def mask_unobserved(
        self, indicator: str, indices: Codes, previous: IndicatorRow | None, known_signals: Collection[str]
    ) -> Codes:
        """Return an indicator's statuses on one series, as `UNKNOWN` where the last abnormal signal has no value.

        Rows between two samples of a slow signal therefore count neither for nor against it. `previous` is the
        indicator's last row before `indices`, if that was abnormal. Only the series' `known_signals` are waited for,
        since an earlier model may have flagged a column that is now ignored.
        """
        statuses = self.results[indicator].statuses[indices]
        is_abnormal = statuses >= Status.WATCH
        column = KINDS[indicator].reasons_column if indicator in KINDS else None
        if not column or not known_signals or not (previous or is_abnormal.any()):
            return statuses
        signals = [previous.signal if previous else ""]
        signals += [_get_top_reason(text).get("feature", "") for text in self.get_column(column)[indices[is_abnormal]]]
        violation_numbers = is_abnormal.cumsum()
        signal_codes, names = pd.factorize(np.array(signals, object))
        is_observed = np.ones(len(indices), bool)
        for code, name in enumerate(names):
            if name not in known_signals:
                continue
            rows = np.flatnonzero(signal_codes[violation_numbers] == code)
            is_observed[rows] = name in self.signals and pd.notna(self.signals[name][indices[rows]])
        is_release = is_observed & ~is_abnormal & (statuses != Status.UNKNOWN)
        is_released = np.maximum.accumulate(np.where(is_release, violation_numbers, -1)) == violation_numbers
        return np.where(is_abnormal | is_released, statuses, Status.UNKNOWN)


def sort_violations(violations: Collection[IndicatorRow]) -> list[IndicatorRow]:
    """Sort by severity, except that a row which names a cause precedes an anomaly."""
    violations = sorted(violations, key=lambda row: (row.reason in _UNSPECIFIC, -row.status))
    if any(row.reason == Reason.DIAGNOSIS for row in violations):  # The fault is unknown only to the models.
        return [
            row.model_copy(update={"reason": Reason.ANOMALY}) if row.reason in _UNSPECIFIC else row
            for row in violations
        ]
    return violations


def _check_model(kind: str, rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Run a model type's indicator. A provisional model is capped at `WATCH`, and its top reason names the signal."""
    result = KINDS[kind].indicator(rows, context)

    def build_row(reading: Reading) -> IndicatorRow:
        row = result.build_row(reading)
        row.is_provisional = not reading[f"{kind}_proven"]
        if reason := _get_top_reason(reading.get(KINDS[kind].reasons_column or "")):
            fields = {"signal": reason["feature"], "value": reason["value"], "expected": reason["healthy"]}
            return row.model_copy(update=fields | {"threshold": None})
        return row

    statuses = np.where(_is_validated(rows, kind), result.statuses, np.minimum(result.statuses, Status.WATCH))
    # One model may have found the machine stopped after another had scored the reading.
    return IndicatorResult(np.where(rows["condition"] == "stopped", Status.UNKNOWN, statuses), build_row)


def _get_top_reason(reasons: str | None) -> Mapping[str, Any]:
    return next(iter(json.loads(reasons or "[]")), {})


def _load_evidence(fleet: Fleet, kind: str, version: int) -> dict[str, Any]:
    with suppress(RegistryError, UsageError):  # A damaged version must not stop the other indicators.
        index = Index.load(fleet, kind)
        return decision_of(read_manifest(index, index.version(version))).evidence
    return {}


def _is_validated(rows: pd.DataFrame, kind: str) -> Mask:
    return np.asarray(rows[f"{kind}_proven"].to_numpy(bool, na_value=False))
