"""Running a suite on the rows of many files at once, and tracing each failure to its file."""

import json
import logging
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations import expectation as kinds
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from wearline.errors import BadFileError
from wearline.expectations.conditions import columns_in, rename_columns
from wearline.readers import canonical

_ROW_BY_ROW = (kinds.ColumnMapExpectation, kinds.ColumnPairMapExpectation, kinds.MulticolumnMapExpectation)
_LOOKS_AT_OTHER_ROWS = ("unique", "increasing", "decreasing", "z_scores", "outliers", "type")
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list", "column_set")

logging.getLogger("great_expectations.data_context.types.base").setLevel(logging.WARNING)


class Failure(NamedTuple):
    """A file that failed an expectation. One of severity `warning` or `info` is not `critical`."""

    file_id: int
    reason: str
    critical: bool


def check_summaries(kind: str, summaries: pd.DataFrame, parameters: dict[str, Any]) -> Iterator[Failure]:
    """Run the shipped suite of a fleet kind on one row a file, indexed by file id."""
    document = json.loads((files(__package__) / f"{kind}.json").read_text(encoding="utf-8"))
    for expectation, result in _validate(load_suite(kind, document), summaries, parameters):
        for file_id in result.result["unexpected_index_list"]:
            yield Failure(file_id, expectation.meta["reason"].format(**summaries.loc[file_id], **parameters), True)


def check_rows(name: str, document: dict[str, Any], rows: pd.DataFrame, origin: pd.DataFrame) -> Iterator[Failure]:
    """Run a user's suite, with the result that each file would have alone.

    `origin` has the `file_id` and `row` of each row. Expectations that judge a row by itself run once for all files.
    Those on means, order, uniqueness and the like would mix files up, so they run for each.
    """
    expectations = load_suite(name, document)
    together = [each for each in expectations if _judges_rows_alone(each)]
    strict = [each.copy(update={"mostly": 1}) if hasattr(each, "mostly") else each for each in together]
    for expectation, (_, result) in zip(together, _validate(strict, rows), strict=True):
        yield from _trace(name, expectation, result, rows, origin)
    if apart := [each for each in expectations if not _judges_rows_alone(each)]:
        for file_id, own in rows.groupby(origin["file_id"]):
            for expectation, result in _validate(apart, own):
                if not result.success:
                    yield _failure(name, expectation, file_id, _found(result, rows, origin))


def named_columns(name: str, document: dict[str, Any]) -> list[str]:
    """List the columns that a suite's expectations are about."""
    given = [each.configuration.kwargs.get(key) for each in load_suite(name, document) for key in _COLUMN_ARGUMENTS]
    named = [column for value in given if value for column in ([value] if isinstance(value, str) else value)]
    for item in document["expectations"]:
        named += map(canonical, columns_in(item["kwargs"].get("row_condition")))
    return named


def is_for_new_files(document: dict[str, Any]) -> bool:
    """Say whether a suite may refuse only files that have not been accepted yet."""
    meta = document.get("meta")
    return isinstance(meta, dict) and meta.get("new_files_only") is True


def load_suite(name: str, document: dict[str, Any]) -> list[Any]:
    """Give a suite's expectations. Each is built by itself, since a suite silently drops a misspelt one."""
    expectations = []
    for number, item in enumerate(document["expectations"], 1):
        try:
            arguments = {key: _canonical(key, value) for key, value in item["kwargs"].items()}
            extras = {key: item[key] for key in ("meta", "severity") if item.get(key)}
            expectations.append(ExpectationConfiguration(item["type"], arguments, **extras).to_domain_obj())
        except Exception as error:  # The library raises many unrelated kinds.
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise BadFileError(name, f"expectation {number} cannot be used. {cause}") from None
    return expectations


def _validate(
    expectations: list[Any], frame: pd.DataFrame, parameters: dict[str, Any] | None = None
) -> list[tuple[Any, Any]]:
    if not expectations:
        return []
    # Threads that share a context validate each other's frames, so each call has its own.
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("files").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite(
        "suite", [each.copy(update={"meta": {"at": at}}) for at, each in enumerate(expectations)]
    )
    report = batch.validate(suite, result_format="COMPLETE", expectation_parameters=parameters)
    outcomes: list[Any] = report.results
    results = {outcome.expectation_config.meta["at"]: outcome for outcome in outcomes}
    return [(expectation, results[at]) for at, expectation in enumerate(expectations)]


def _trace(name: str, expectation: Any, result: Any, rows: pd.DataFrame, origin: pd.DataFrame) -> Iterator[Failure]:
    if result.success:
        return
    if not result.result.get("unexpected_index_list"):
        for file_id in origin["file_id"].unique():
            yield _failure(name, expectation, file_id, _found(result, rows, origin))
        return
    column = getattr(expectation, "column", None)
    judged = origin if column is None or "null" in expectation.expectation_type else origin[rows[column].notna()]
    sizes = judged["file_id"].value_counts()
    for file_id, bad in origin.loc[result.result["unexpected_index_list"]].groupby("file_id"):
        if (sizes[file_id] - len(bad)) / sizes[file_id] < getattr(expectation, "mostly", 1):
            value = "" if column is None else f" ({rows.at[bad.index[0], column]})"
            yield _failure(
                name,
                expectation,
                file_id,
                f"in {len(bad)} of {sizes[file_id]} rows, first in row {bad['row'].iloc[0]}{value}",
            )


def _found(result: Any, rows: pd.DataFrame, origin: pd.DataFrame) -> str:
    if bad := result.result.get("unexpected_index_list"):
        return f"first in row {origin.at[bad[0], 'row']}"
    if "observed_value" in result.result:
        return f"with {result.result['observed_value']}"
    return f"as the column is missing or of another type (it has {', '.join(rows.columns[:12])})"


def _failure(name: str, expectation: Any, file_id: int, found: str) -> Failure:
    arguments = ", ".join(f"{key}={value}" for key, value in expectation.configuration.kwargs.items())
    reason = f"fails {expectation.expectation_type}({arguments}) of {name} {found}. Mend the file or the suite"
    return Failure(int(file_id), reason, expectation.severity == "critical")


def _judges_rows_alone(expectation: Any) -> bool:
    kind = expectation.expectation_type
    # Only the library knows which rows a condition, or `ignore_row_if`, leaves for `mostly` to be a share of.
    is_selective = getattr(expectation, "row_condition", None) or not hasattr(expectation, "column")
    if is_selective and getattr(expectation, "mostly", 1) < 1:
        return False
    return isinstance(expectation, _ROW_BY_ROW) and not any(word in kind for word in _LOOKS_AT_OTHER_ROWS)


def _canonical(argument: str, value: Any) -> Any:
    if argument == "row_condition":
        return rename_columns(value, canonical)
    if argument not in _COLUMN_ARGUMENTS:
        return value
    return canonical(value) if isinstance(value, str) else list(map(canonical, value))
