"""Which columns and which kind of time a fleet's files should have: those that most of them have."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from wearline.data.catalog.ledger import FileSchema


class Usual(NamedTuple):
    """The commonest schema under one recipe, if any file has that recipe, and the commonest kind of time."""

    schema: FileSchema | None
    time_kind: str


def usual_layout(accepted: Mapping[str, int], others: Mapping[str, int], recipe: int) -> Usual:
    """Count files by layout. Files that were not accepted count too, so that a stray first file is outnumbered.

    A tie goes to the accepted files, and then to the layout with more columns.
    """
    votes = Counter[str](accepted) + Counter[str](others)
    schemas = {layout: FileSchema.loads(layout) for layout in sorted(votes)}
    ranked = sorted(schemas, key=lambda each: (-votes[each], -accepted.get(each, 0), -len(schemas[each].columns)))
    clocks = Counter[str]()
    for layout in ranked:
        if kind := schemas[layout].time_kind:
            clocks[kind] += votes[layout]
    return Usual(
        next((schemas[layout] for layout in ranked if schemas[layout].recipe == recipe), None),
        max(clocks, key=clocks.__getitem__, default=""),
    )
