"""Deciding which of the files that were read are fit to keep."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from wearline import readers
from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import NO_ROWS, DataHead, LedgerLine
from wearline.data.catalog.segments import read_segment
from wearline.data.readings import NUMBER, TEXT, features_of
from wearline.errors import BadFileError
from wearline.ingest.batch import FileSummary
from wearline.ingest.extract import Extracted
from wearline.ingest.layouts import Usual, usual_layout
from wearline.ingest.plan import Chunk, IngestPlan
from wearline.settings.fleet import FleetSettings, TableSettings

if TYPE_CHECKING:
    from wearline.expectations.run import Failure


def validate_round(plan: IngestPlan, chunks: list[Chunk], results: list[Extracted]) -> None:
    """Validate the files of one round, whose rows are in segments that are not yet committed."""
    rows = (
        concat(read_segment(plan.fleet.store, segment, None, {}) for segment in result.segments["readings"])
        for result in results
        if result.segments["readings"]
    )
    files = (item for chunk in chunks for item in enumerate(chunk.files, chunk.first_entry))
    earlier = {entry: file.earlier for entry, file in files if file.earlier}
    validate(plan, [summary for result in results for summary in result.summaries], rows, earlier)


def validate(
    plan: IngestPlan, summaries: list[FileSummary], rows: Iterable[pa.Table], earlier: dict[int, LedgerLine]
) -> None:
    """Give each file that fails the shipped suite, or a user's, its first failure as its `error`.

    `rows` are the files' readings, each file whole in one table; they are fetched only for users' suites.
    `earlier` holds the files' standing lines, by their new ids.
    """
    settings = plan.fleet.settings
    read = {summary.file_id: summary for summary in summaries if summary.schema and not summary.error}
    if not read:
        return
    from wearline.expectations.run import check_summaries  # It takes seconds to import.

    usual = _usual_with(plan, read.values(), earlier)
    differences = {file_id: _differences(summary, usual) for file_id, summary in read.items()}
    for file_id, summary in read.items():
        summary.misfit = bool(summary.readings) and any(differences[file_id].values())
    table = pd.DataFrame([each.checks | differences[each.file_id] for each in read.values()], index=list(read))
    failures = list(check_summaries(settings.kind, table, settings.model_dump(include={"window"})))
    if plan.records.suites:
        refused = {failure.file_id for failure in failures}
        passed = {file_id: summary for file_id, summary in read.items() if file_id not in refused}
        failures += _check_own_suites(plan, passed, rows, usual.time_kind)
    for failure in failures:
        summary = read[failure.file_id]
        if failure.critical:
            summary.error = summary.error or failure.reason
        else:
            summary.notes.append(failure.reason)


def _usual_with(plan: IngestPlan, summaries: Iterable[FileSummary], earlier: dict[int, LedgerLine]) -> Usual:
    """Give the fleet's usual layout, counting these files in."""
    accepted, others = Counter[str](plan.head.state.layouts), Counter[str](plan.head.state.refused_layouts)
    for summary in summaries:
        counts, line = accepted if summary.reread else others, earlier.get(summary.file_id)
        if line and (summary.reread or line.rows_id == NO_ROWS):
            counts[line.layout] -= 1
        if summary.schema and summary.readings:
            counts[summary.schema.dumps()] += 1
    return usual_layout(+accepted, +others, plan.recipe)


def _differences(summary: FileSummary, usual: Usual) -> dict[str, object]:
    """Compare a new file with the usual layout. One that was accepted need not have what the fleet gained later."""
    own = summary.schema
    if summary.reread or not own:
        return {"lacks": "", "other_clock": ""}
    has = {*own.columns, *(prefix + name for name in summary.blank for prefix in (NUMBER, TEXT))}
    lacks = [name for name in usual.schema.columns if name not in has] if usual.schema and not summary.partial else []
    return {
        "lacks": ", ".join(name.replace(NUMBER, "numbers in ", 1).replace(TEXT, "text in ", 1) for name in lacks),
        "other_clock": own.time_kind if own.time_kind != usual.time_kind else "",
    }


def _check_own_suites(
    plan: IngestPlan, files: dict[int, FileSummary], rows: Iterable[pa.Table], time_kind: str
) -> Iterator[Failure]:
    """Run the users' suites. A column that only other files of the fleet have counts as blank.

    Suites can be slow, so none runs until every column that they name has been found.
    """
    from wearline.expectations.run import check_rows, is_for_new_files, named_columns

    suites = plan.records.suites
    named = {column: name for name, suite in suites.items() for column in named_columns(name, suite)}
    absent, waiting = list(named), []
    for frame, origin in _frames(plan.fleet.settings, files, rows, time_kind):
        waiting.append((frame, origin))
        absent = [column for column in absent if column not in frame and not _is_stored(plan.head, column)]
        while waiting and not absent:
            frame, origin = waiting.pop(0)
            frame = frame.reindex(columns=list(dict.fromkeys([*frame, *named])))
            for name, suite in suites.items():
                for failure in check_rows(name, suite, frame, origin):
                    spared = is_for_new_files(suite) and files[failure.file_id].reread
                    yield failure._replace(critical=False) if spared else failure
    if waiting:
        examples = ", ".join(waiting[0][0].columns[:12])
        cause = f"names the column {absent[0]!r}, which the fleet does not have. Its columns include {examples}"
        raise BadFileError(plan.fleet.records + named[absent[0]], f"{cause}. Correct the suite")


def _frames(
    settings: FleetSettings, files: Collection[int], rows: Iterable[pa.Table], time_kind: str
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Give the rows of these files as users know them, beside the file and row that each came from."""
    for part in rows:
        part = part.filter(part["file_id"].to_pandas().isin(files).to_numpy())
        if len(part):
            part = part.sort_by([("file_id", "ascending"), ("row", "ascending")])
            yield _as_users_know_it(settings, part, time_kind), part.select(["file_id", "row"]).to_pandas()


def _is_stored(head: DataHead, column: str) -> bool:
    return any(rows.num_columns for rows in head.scan("readings", [NUMBER + column, TEXT + column]))


def _as_users_know_it(settings: FleetSettings, rows: pa.Table, time_kind: str) -> pd.DataFrame:
    """Give the features, with the other columns under the names that the user's files have for them."""
    keys = rows.select(["asset", "time", "label", "speed_rpm", "velocity_mm_s"]).to_pandas()
    keys = keys.astype({"asset": "str", "label": "str"})
    if time_kind == "dates":
        keys["time"] = pd.to_datetime(keys["time"], unit="s")
    if isinstance(settings, TableSettings):
        given = {"asset": settings.asset, "time": settings.time, "label": settings.label}
        named = {key: readers.canonical(name) for key, name in given.items() if isinstance(name, str)}
        keys = keys[list(named)].rename(columns=named)
    names = dict.fromkeys(name.partition(".")[2] for name in rows.column_names if name.startswith((NUMBER, TEXT)))
    return pd.concat([keys, features_of(rows).reindex(columns=list(names))], axis=1)
