"""Mistakes that leave a sheet readable, and that only the fleet's other data can show."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from wearline import readers
from wearline.data.catalog.ledger import data_head
from wearline.data.label_names import near_twin
from wearline.data.labels import case_spans
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet


def sheet_warnings(fleet: Fleet, candidate: readers.Sheet | None = None) -> list[str]:
    """Report events that name an unknown asset, probable misspellings of labels, and dates that are read as numbers.

    With a `candidate`, which need not be in the store, only what concerns that sheet is reported.
    """
    head = data_head(fleet)
    assets = {readers.normalized_name(folder.rstrip("/")) for folder in head.state.folders}
    labels: dict[str, Counter[str]] = defaultdict(Counter)  # by label, how often each source gives it
    # Recordings have their assets and labels from folders and sheets, so only tables need be read.
    for rows in head.scan("readings", ["asset", "label"]) if fleet.settings.kind == "table" else ():
        assets.update(rows["asset"].unique().to_pylist())
        for counted in rows["label"].drop_null().value_counts().to_pylist():
            labels[counted["values"]]["the tables"] += counted["counts"]
    for span in case_spans(fleet):
        if span.label:
            labels[span.label]["the findings"] += 1
    stored = [sheet for group in load_records(fleet).sheets.values() for sheet in group]
    for sheet in [*stored, candidate] if candidate else stored:
        if sheet.kind in ("assets", "recordings"):
            assets.update(sheet.rows["asset"].dropna())
        for label in _labels_of(sheet):
            labels[label][f"the {sheet.kind} sheet"] += 1
    if fleet.normal:
        labels[fleet.normal]["the `normal` setting"] += 1

    checked = [candidate] if candidate else stored
    events = [sheet for sheet in checked if sheet.kind == "events"]
    corrections = load_records(fleet).corrections
    assets = set(map(corrections.name, assets))
    named = Counter(corrections.name(asset) for sheet in events for asset in sheet.rows["asset"])
    suspects = set(_labels_of(candidate)) if candidate else set(labels)
    return [
        *_unknown_assets(named, assets - {""}, bool(head.state.rows)),
        *_near_twins(suspects, labels),
        *dict.fromkeys(f"In the {sheet.kind} sheet, {sheet.note}." for sheet in checked if sheet.note),
    ]


def _labels_of(sheet: readers.Sheet) -> list[str]:
    column = {"recordings": "label", "events": "label", "fingerprints": "fault"}.get(sheet.kind)
    return list(sheet.rows[column].dropna()) if column else []


def _unknown_assets(named: Counter[str], known: set[str], has_readings: bool) -> Iterator[str]:
    if not (known or has_readings):  # Events may be added before anything else.
        return
    folded = {asset.casefold(): asset for asset in sorted(known)}
    for asset in sorted(named.keys() - known):
        nearest = get_close_matches(asset.casefold(), folded, n=1)
        yield (
            f"The events sheet names the asset {asset!r}, which no reading and no other sheet has, so its events "
            f"({named[asset]:,}) count for nothing. "
            + (f"The nearest known asset is {folded[nearest[0]]!r}. " if nearest else "")
            + "Correct the name, or list the asset in the assets sheet."
        )


def _near_twins(suspects: Collection[str], labels: dict[str, Counter[str]]) -> Iterator[str]:
    """Name each pair once, with the rarer spelling first."""
    pairs = {frozenset((label, twin)) for label in suspects if (twin := near_twin(label, labels))}
    for rare, usual in sorted(sorted(pair, key=lambda label: (labels[label].total(), label)) for pair in pairs):
        yield (
            f"The label {rare!r} in {' and '.join(labels[rare])} is nearly {usual!r} in {' and '.join(labels[usual])}, "
            "but they count as two classes. If they are one, spell them alike."
        )
