"""The sheets and suites in `records/<fleet>/`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from wearline import features, readers
from wearline.data.actions import load_repair_events
from wearline.data.corrections import Correction, Corrections
from wearline.data.dataset import EVENT_COLUMNS, Dataset, no_events
from wearline.data.machines import Limits, Parts, checked_orders, geometry_of, parts_of
from wearline.data.points import declared_point, find_point, point_name
from wearline.data.workspace import ADDED_FACTS, CORRECTIONS, Fleet
from wearline.errors import BadFileError
from wearline.settings.reading import Reading
from wearline.store import Entry, open_store

_DEEPEST_SUITE = 20
_NOT_USED = "is not used: start its name with recordings, events, assets, fingerprints or suite, or set `work_orders`"


class Facts(NamedTuple):
    """What the sheets and the path say about a file. None is unknown.

    Attributes
    ----------
    bearing
        The geometry on its machine's own row.
    point
        Where it was recorded, if the whole file is of one point.
    parts
        Those of its machine and of each declared point, if the sheet gives more than that geometry.
    """

    asset: str = ""
    time: float | None = None
    dated: bool = True
    sample_rate_hz: float | None = None
    speed_rpm: float | None = None
    nominal_speed_rpm: float | None = None
    bearing: tuple[float, ...] | None = None
    point: str = ""
    parts: tuple[Parts, ...] = ()
    warning_mm_s: float | None = None

    @property
    def newer(self) -> tuple[Any, ...]:
        """The facts that store format 1 had no place for; nothing if it has none of them."""
        facts = self.point, self.parts, self.warning_mm_s
        return facts if any(facts) else ()

    @property
    def identity(self) -> tuple[Any, ...]:
        """What a file's stamp is made of. It is that of format 1 where it can be, so that no file is read again."""
        return (*self[: self._fields.index("point")], *self.newer)

    def parts_at(self, channel: str) -> Parts:
        """Give the parts at the file's point or, if it has none, at the one that a channel names."""
        own, *others = self.parts or [Parts(orders=self.bearing and tuple(features.defect_orders(*self.bearing)))]
        declared = {parts.point: parts for parts in others}
        point = self.point or find_point(channel, declared)
        name = declared_point(point, declared)
        return declared.get(name, own)._replace(point=self.point or name or point)


@dataclass
class Records:
    """A fleet's records. Sheets count in order of name, and a later cell corrects an earlier one.

    `errors` holds the reason, by key, for each file that could not be used, and `kinds` what each of those is.
    """

    sheets: dict[str, list[readers.Sheet]] = field(default_factory=lambda: defaultdict(list))
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, str | None] = field(default_factory=dict)
    corrections: Corrections = field(default_factory=Corrections)

    @cached_property
    def recordings(self) -> dict[str, dict[str, Any]]:
        """The known facts of each file, by the name that the sheets give it. A whole path starts with a slash."""
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for row in self._rows("recordings"):
            name = row["file"]  # With and without a first slash, a name adds to what is known of that one file.
            if name.startswith("/"):
                found.setdefault(name, dict(found.get(name[1:], {})))
            elif f"/{name}" in found:
                found[f"/{name}"] |= row
            found[name] |= row
        return dict(found)

    @cached_property
    def assets(self) -> dict[str, dict[str, Any]]:
        """The known facts of each asset."""
        return {asset: points.get("", {"asset": asset}) for asset, points in self._machines.items()}

    @cached_property
    def parts(self) -> dict[str, tuple[Parts, ...]]:
        """The parts of each asset that has any beyond a geometry."""
        found = {
            asset: parts_of(self.assets[asset], {point: row for point, row in points.items() if point})
            for asset, points in self._machines.items()
        }
        return {asset: parts for asset, parts in found.items() if parts}

    def limits(self, asset: str) -> Limits:
        """Give an asset's velocity levels."""
        return Limits.of(self.assets.get(self.corrections.name(asset), {}))

    @cached_property
    def events(self) -> pd.DataFrame:
        """The events in order of time. One that is given again, for the same asset and time, is corrected."""
        events = pd.concat([no_events(), *(sheet.rows[list(EVENT_COLUMNS)] for sheet in self.sheets["events"])])
        events = events.astype(EVENT_COLUMNS).drop_duplicates(["asset", "time", "event"], keep="last")
        return events.sort_values("time", kind="stable", ignore_index=True)

    @cached_property
    def fingerprints(self) -> pd.DataFrame | None:
        """The fingerprint chart: deltas by column, indexed by fault name."""
        charts = [sheet.rows for sheet in self.sheets["fingerprints"]]
        return pd.concat(charts).drop_duplicates("fault", keep="last").set_index("fault") if charts else None

    def about(self, file: str) -> dict[str, Any]:
        """Give the sheets' row for a file, which they may name with or without its folders."""
        file = readers.normalized_name(file)
        folder, _, rest = file.partition("/")
        earlier = [f"{start}{name}/{rest}" for name in self.corrections.earlier_names(folder) for start in ("/", "")]
        if found := next((name for name in (f"/{file}", file, *earlier) if name in self.recordings), None):
            return self.recordings[found]
        while file and file not in self.recordings:
            file = file.partition("/")[2]
        return self.recordings.get(file, {})

    def facts(self, file: str, *, asset_in_path: bool) -> Facts:
        """Give a file's facts. Its first folder stands for its asset if `asset_in_path` and no sheet says more."""
        row = self.about(file)
        asset = row.get("asset") or (
            readers.normalized_name(file.partition("/")[0]) if asset_in_path and "/" in file else ""
        )
        named = self.corrections.name(asset)
        machine, parts = self.assets.get(named, {}), self.parts.get(named, ())
        point = ""
        if asset_in_path:
            name = file.partition("/")[2] if "/" in file and "asset" not in row else file.removeprefix(f"{asset}/")
            point = point_name(row.get("point", "")) or find_point(name, [each.point for each in parts[1:]])
        return Facts(
            asset,
            row.get("time"),
            row.get("dated", True),
            row.get("sample_rate_hz"),
            row.get("speed_rpm"),
            machine.get("speed_rpm"),
            geometry_of(machine),
            point,
            parts,
            self.limits(asset).warning_mm_s,
        )

    def unreadable(self, *kinds: str) -> list[BadFileError]:
        """List the sheets of these kinds, or suites, that are there but could not be used."""
        return [BadFileError(key, cause) for key, cause in self.errors.items() if self.kinds.get(key) in kinds]

    @cached_property
    def _machines(self) -> dict[str, dict[str, dict[str, Any]]]:
        """The rows of the assets sheets, by asset and point."""
        found: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        for row in self._rows("assets"):
            found[row["asset"]].setdefault(point_name(row.get("point", "")), {}).update(row)
        return dict(found)

    def _rows(self, kind: str) -> Iterator[dict[str, Any]]:
        for sheet in self.sheets[kind]:
            yield from (row | ({"dated": sheet.dated} if "time" in row else {}) for row in _filled_cells(sheet))


def _filled_cells(sheet: readers.Sheet) -> Iterator[dict[str, Any]]:
    for values in sheet.rows.to_numpy(object, na_value=None).tolist():
        yield {name: value for name, value in zip(sheet.rows, values, strict=True) if value not in (None, "")}


@dataclass(frozen=True)
class FleetWithRecords(Fleet):
    """A fleet whose records are given, and not read from its store, as they are in a backtest."""

    given: Records


def record_kind(name: str, settings: Reading) -> str | None:
    """Say which kind of sheet a file is by its name, or `suite` or `correction`; None for any other file."""
    base = PurePosixPath(name).name
    if base.startswith(CORRECTIONS):
        return "correction"
    if settings.work_orders_for(base):
        return "events"
    return "suite" if base.lower().startswith("suite") and base.endswith(".json") else readers.sheet_kind(base)


def is_record_left_out(name: str, settings: Reading) -> bool:
    """Say whether a record is ignored. A bare ending in `exclude`, such as `*.csv`, is meant for the inbox alone."""
    is_own = name.startswith((CORRECTIONS, ADDED_FACTS))
    patterns = [] if is_own else [each for each in settings.exclude if not each.startswith("*.")]
    return readers.is_left_out(name, Reading(exclude=patterns))


def is_file_left_out(name: str, settings: Reading) -> bool:
    """Say the same of a file that is not yet in the store, which may be a record or a sensor's."""
    return (is_record_left_out if record_kind(name, settings) else readers.is_left_out)(name, settings)


def load_records(fleet: Fleet) -> Records:
    """Read the fleet's records, with the repairs of the action log as events. Unchanged ones are cached."""
    if isinstance(fleet, FleetWithRecords):
        return fleet.given
    entries = [
        entry
        for entry in fleet.store.entries(fleet.records)
        if not is_record_left_out(entry.key.removeprefix(fleet.records), fleet.settings)
    ]
    entries.sort(key=lambda entry: PurePosixPath(entry.key).stem)
    settings = fleet.settings.model_dump_json(include=set(Reading.model_fields))
    return _load(fleet.location, tuple(entries), settings, load_repair_events(fleet))


@lru_cache(maxsize=32)
def _load(
    location: str, entries: tuple[Entry, ...], settings: str, repairs: tuple[tuple[str, float, bool], ...]
) -> Records:
    store, reading = open_store(location), Reading.model_validate_json(settings)

    def read(entry: Entry) -> readers.Sheet | dict[str, Any] | Correction | BadFileError:
        try:
            readers.refuse_oversize(entry.key, entry.size)
            return read_record(store.get(entry.key), entry.key, reading)
        except BadFileError as error:
            return error

    records = Records()
    for entry, found in zip(entries, store.each(read, entries), strict=True):
        if isinstance(found, BadFileError):
            records.errors[entry.key], records.kinds[entry.key] = found.cause, record_kind(entry.key, reading)
        elif isinstance(found, Correction):
            records.corrections.made.append(found)
        elif isinstance(found, dict):
            records.suites[entry.key.split("/", 2)[2]] = found
        else:
            records.sheets[found.kind].append(found)
    if repairs:
        rows = pd.DataFrame(repairs, columns=["asset", "time", "dated"]).assign(event="replacement")
        events = rows.reindex(columns=[*EVENT_COLUMNS, "recorded"]).astype(EVENT_COLUMNS)
        records.sheets["events"].append(readers.Sheet("events", events, bool(rows["dated"].all())))
    for sheet in (*records.sheets["events"], *records.sheets["assets"]):
        sheet.rows["asset"] = records.corrections.renamed(sheet.rows["asset"])
    return records


def read_record(data: bytes, name: str, settings: Reading) -> readers.Sheet | dict[str, Any] | Correction:
    """Read a sheet, a correction, or a Great Expectations suite as JSON data."""
    kind = record_kind(name, settings)
    if kind is None:
        raise BadFileError(name, _NOT_USED)
    if kind == "correction":
        try:
            return Correction.model_validate_json(data)
        except ValueError:
            raise BadFileError(name, "is damaged; restore it, or delete it and make that correction again") from None
    if kind != "suite":
        sheet = readers.read_sheet(data, PurePosixPath(name).name, settings)
        return _with_orders(sheet, name, settings) if kind == "assets" else sheet
    try:
        suite = json.loads(data)
        _refuse_nesting(suite, _DEEPEST_SUITE)
    except RecursionError:
        raise BadFileError(name, f"is nested over {_DEEPEST_SUITE} levels deep, as no suite is; correct it") from None
    except ValueError as error:
        raise BadFileError(name, f"is not JSON: {error}") from None
    if not isinstance(suite, dict) or not isinstance(suite.get("expectations"), list):
        raise BadFileError(name, 'is not a Great Expectations suite: it needs a list named "expectations"')
    return suite


def _with_orders(sheet: readers.Sheet, name: str, settings: Reading) -> readers.Sheet:
    """Give an assets sheet the `orders` of the bearings that it names."""
    orders = []
    for row in _filled_cells(sheet):
        try:
            orders.append(checked_orders(row, settings.bearings))
        except ValueError as error:
            raise BadFileError(name, f"is wrong about {row['asset']}: {error}") from None
    return replace(sheet, rows=sheet.rows.assign(orders=pd.Series(orders, dtype=object)))


def _refuse_nesting(value: object, levels: int) -> None:
    if levels < 0:
        raise RecursionError
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _refuse_nesting(item, levels - 1)


def facts_of(fleet: Fleet, records: Records, file: str) -> Facts:
    """Give a file's facts. A table's folder says nothing, as its rows name their assets."""
    return records.facts(file, asset_in_path=fleet.settings.kind == "waveform")


def check_records(fleet: Fleet, records: Records, data: Dataset) -> None:
    """Refuse sheets that cannot be read, and events on another clock than the readings'."""
    if broken := records.unreadable("recordings", "events", "assets", "fingerprints", "correction"):
        raise BadFileError(broken[0].file, f"{broken[0].cause.rstrip('.')}. Training waits until it is mended")
    timed = data.readings["time"].notna().any()
    if timed and any(len(sheet.rows) and sheet.dated != data.dated for sheet in records.sheets["events"]):
        has, needs = ("numbers", "dates") if data.dated else ("dates", "numbers")
        cause = f"has {has} for times, but the readings have {needs}. If the numbers stand for dates, set `epoch`"
        raise BadFileError(f"{fleet.records}events*", cause)
