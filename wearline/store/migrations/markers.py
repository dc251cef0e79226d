"""Format 1 had no markers, so a fleet's other objects must tell which documents it once held."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def infer_written_documents(read: Callable[[str], bytes | None], versions: dict[str, set[int]]) -> set[str]:
    """Return the documents without which a fleet could not hold what it does.

    `read` returns a document by its name within the fleet, and `versions` has the version numbers of each model type.
    Segments, or a version 1, imply no head or index: a first run that was killed leaves the same.
    """
    predictions = read("verdicts/head.json")
    cursors = _get_field(read("watch/board.json"), "seen")
    scored_types = _get_field(predictions, "state").get("kinds", {})
    evidence = {
        "data/head.json": predictions or read("sides.json") or cursors.get("files"),
        "verdicts/head.json": cursors.get("verdicts"),
        "watch/board.json": _get_field(read("watch/drift.json"), "drift").get("votes"),
        "sides.json": any(versions.values()),
    }
    for kind in {*versions, *scored_types}:
        evidence[f"models/{kind}/index.json"] = kind in scored_types or versions[kind] - {1}
    return {name for name, is_implied in evidence.items() if is_implied}


def _get_field(document: bytes | None, name: str) -> dict[str, Any]:
    """Return an object in `document`. One that is absent or damaged is no evidence, and its reader reports it."""
    with suppress(ValueError, TypeError, KeyError):
        return dict(json.loads(document or b"")[name])
    return {}
