"""Stored predictions and scoring progress of formats 1 and 2."""

import re
from typing import Any

import pandas as pd

_LIFE_BASES = {
    "no estimate": "no_timestamp",
    ": no wear trend yet": "no_wear",
    ": early wear": "early_wear",
    ": from age alone": "age",
}


def parse_life_note(note: str) -> dict[str, Any]:
    """Return `rul_basis`, `rul_signal` and `rul_horizon`, which these formats stored only as words of `rul_note`."""
    signal = re.search(r": (.+) is outside the range", note)
    horizon = re.search(r"more than (\d[\d,]*(?:\.\d+)?)", note)
    if signal:
        basis = "unknown" if note.startswith("unknown") else "out_of_range"
    else:
        basis = next((basis for text, basis in _LIFE_BASES.items() if text in note), "wear")
    return {
        "rul_basis": basis,
        "rul_signal": signal and signal[1],
        "rul_horizon": horizon and float(horizon[1].replace(",", "")),
    }


def add_life_columns(predictions: pd.DataFrame) -> pd.DataFrame:
    """Fill the columns of `parse_life_note` for the predictions that have only a `rul_note`."""
    notes, bases = (predictions.reindex(columns=["rul_note", "rul_basis"])[name] for name in ("rul_note", "rul_basis"))
    notes = notes[bases.isna()].dropna()
    if not len(notes):
        return predictions
    parsed = pd.DataFrame.from_dict({note: parse_life_note(note) for note in notes.unique()}, orient="index")
    return predictions.combine_first(parsed.loc[notes].set_axis(notes.index))


def migrate_scoring_progress(saved: dict[str, Any]) -> dict[str, Any]:
    """Drop format 1's single memory of all assets, which the readings then rebuild."""
    return {name: value for name, value in saved.items() if name != "memory"}
