"""The rule that accepted readings stay when their files are read again under other settings, suites or sheets."""

import json
from typing import NoReturn

import pandas as pd
import pyarrow as pa

from wearline.data.catalog.ledger import DataHead, FileSchema, LedgerLine
from wearline.data.conditions import decode_condition
from wearline.data.indicators import Reason
from wearline.data.repeats import value_digests
from wearline.data.workspace import Fleet
from wearline.errors import WearlineError
from wearline.ingest.batch import UNFINISHED, FileSummary
from wearline.settings.fleet import TableSettings
from wearline.store.migrations.readings import recover_ledger_assets

_ROWS = pa.schema(
    dict.fromkeys(("reading", "digest", "recipe", "file_id"), pa.int64())
    | {UNFINISHED: pa.bool_(), "label": pa.string()}
)
_ASSETS = pa.schema({"file_id": pa.int64(), "asset": pa.string()})
_CONDITIONS = pa.schema({"file_id": pa.int64(), "file": pa.string(), "condition": pa.string()})


class HarmfulChangeError(WearlineError):
    """A change of settings, suite or sheet would take accepted readings, or their times or assets, away."""

    def __str__(self) -> str:
        return (
            "Nothing was ingested, since a change of the settings, a suite or a sheet would harm accepted files. "
            f"{self.args[0].rstrip('.')}. Correct or undo the change. If it is meant for new files only, list the "
            'older ones in `exclude`, which keeps their readings, or give a suite "meta": {"new_files_only": true}.'
        )


class Rereading:
    """Watches the accepted files that one pass reads again, from the head `before` it."""

    def __init__(self, fleet: Fleet, before: DataHead) -> None:
        self._fleet, self._before = fleet, before
        self._new_ids: dict[int, int] = {}
        self._names: dict[int, str] = {}
        self._newly_placed: set[int] = set()
        self._other_clock = ""

    def check_files(self, files: list[tuple[LedgerLine, FileSummary]]) -> None:
        """Compare what each file gives now with what it was accepted with."""
        files = self._with_known_assets(files)
        losses = [f"{line.file}: {loss}" for line, summary in files if (loss := _loss(line, summary))]
        if losses := losses or self._lost_channels(files):
            raise HarmfulChangeError(
                f"{len(losses):,} problems or more, first {losses[0]}" if losses[1:] else losses[0]
            )
        for line, summary in files:
            self._new_ids[line.rows_id], self._names[summary.file_id] = summary.file_id, line.file
            if _is_newly_placed(line, summary):
                self._newly_placed.add(line.rows_id)
            if summary.schema and FileSchema.loads(line.layout).time_kind != summary.schema.time_kind:
                self._other_clock = line.file

    def check_fleet(self, after: DataHead) -> None:
        """Check the files against each other, which is possible only once all of them have been read again."""
        if self._other_clock and {"dates", "numbers"} <= {FileSchema.loads(x).time_kind for x in after.state.layouts}:
            raise HarmfulChangeError(f"{self._other_clock}: some of the fleet's times would be dates, and some numbers")
        if not (self._names and after.state.repeats):
            return
        old, new = (head.read("readings", _ROWS).to_pandas() for head in (self._before, after))
        old = old[~old["file_id"].isin(self._newly_placed)]
        old = old.assign(file_id=old["file_id"].map(self._new_ids).fillna(old["file_id"]).astype("int64"))
        old = old[old["file_id"].isin(new["file_id"])]
        new = new[new["file_id"].isin({*old["file_id"].unique(), *self._names})]
        compared = new[new["file_id"].isin(old["file_id"])]
        if compared["reading"].nunique() < old["reading"].nunique():
            shared = _shared_rows(compared).sub(_shared_rows(old), fill_value=0)
            self._blame(shared.sort_values(ascending=False).index, "its readings would be duplicates of another file's")
        settings = self._fleet.settings
        if isinstance(settings, TableSettings) and not settings.corrections:
            new = new[new["reading"].duplicated(keep=False) & ~new[UNFINISHED].eq(True)]
            versions = new.assign(digest=value_digests(new)).groupby(["reading", "recipe"])[["digest", "label"]]
            differing = new[(versions.transform("nunique") > 1).any(axis=1)]
            if differing["file_id"].isin(self._names).any():
                cause = (
                    "another file would give other values for the same asset and time; `corrections = true` allows that"
                )
                self._blame(differing["file_id"], cause)

    def _with_known_assets(self, files: list[tuple[LedgerLine, FileSummary]]) -> list[tuple[LedgerLine, FileSummary]]:
        """Take the assets from the rows where a line, of store format 1, does not name them."""
        if not (unknown := [line.rows_id for line, _ in files if line.assets is None]):
            return files
        assets = recover_ledger_assets(self._before.read("readings", _ASSETS, {"file_id": unknown}).to_pandas())
        return [(line._replace(assets=assets.get(line.rows_id, line.assets)), summary) for line, summary in files]

    def _lost_channels(self, files: list[tuple[LedgerLine, FileSummary]]) -> list[str]:
        """Name the recordings that would miss a channel which they were accepted with, and so go unscored."""
        missing = {line.rows_id: summary.blank for line, summary in files if summary.blank}
        if self._fleet.settings.kind != "waveform" or not missing:
            return []
        return [
            f"{row['file']}: its channel {channel} would no longer be found; check `channels`"
            for row in self._before.read("readings", _CONDITIONS, {"file_id": list(missing)}).to_pylist()
            for channel in missing[row["file_id"]]
            if row["condition"] != "stopped" and decode_condition(row["condition"]).get(channel) != Reason.MISSING
        ]

    def _blame(self, file_ids: pd.Index | pd.Series, cause: str) -> NoReturn:
        raise HarmfulChangeError(f"{next(self._names[each] for each in file_ids if each in self._names)}: {cause}")


def _loss(line: LedgerLine, summary: FileSummary) -> str:
    """Say what an accepted file would lose, if anything."""
    if summary.error or not summary.schema:
        return summary.error
    before, now = FileSchema.loads(line.layout), summary.schema
    if before.time_kind and not now.time_kind:
        return "its readings would lose their times"
    if (before.time_kind, now.time_kind) == ("dates", "numbers") and before.recipe != now.recipe:
        return "its readings would have plain numbers in place of their dates"
    if any(json.loads(line.assets or "[]")) and summary.assets == [""]:
        return "its readings would lose their assets"
    if summary.readings < line.readings and not _is_newly_placed(line, summary):
        return f"it would give {summary.readings:,} readings in place of {line.readings:,}"
    return ""


def _is_newly_placed(line: LedgerLine, summary: FileSummary) -> bool:
    """Say whether a file gains times or assets, which rightly show some of its rows to be repeats."""
    gains_times = summary.schema and summary.schema.time_kind and not FileSchema.loads(line.layout).time_kind
    return bool(gains_times or (line.assets == '[""]' and summary.assets != [""]))


def _shared_rows(rows: pd.DataFrame) -> pd.Series:
    return rows.loc[rows["reading"].duplicated(keep=False), "file_id"].value_counts()
