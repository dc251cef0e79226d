"""What a text recording says of itself, above its samples or beside them."""

import re

from wearline.readers._cells import Column, Grid, is_text, matches, text
from wearline.readers._traces import RawRecording

_NUMBER = re.compile(r"([^\W\d][\w ()\[\]]*?)[\s:=]+(\d+(?:[.,]\d+)*(?:e[-+]?\d+)?)(?![\d:/-])\s*(\w*)", re.I)
_TIME = re.compile(r"\W*(?:start(?:[ _]?time)?|time ?stamp|date(?:[ /_]?time)?|recorded)[\s:=]+(.+:.+)", re.I)
_UNITS = re.compile(r"\W*(?:(vertical|y|horizontal|x|time)[ _]?)?units?[\s:=]+(\S.*?)\s*", re.I)
_SAMPLES_A_SECOND = re.compile(r"(?<=[\d\s(\[])([km]?)(?:(?:s|sa|samples)/s(?:ec)?|sps)\b", re.I)
_FINE_UNIT = re.compile(r"[km]hz|[(\[][mnuµ]?s[)\]]", re.I)
_SIDE_ROWS = 40


def move_side_facts(grid: Grid) -> None:
    """Make notes of names and values that stand beside the first samples, as oscilloscopes write them."""
    if len(grid.lines) < 3 * _SIDE_ROWS:
        return
    short = [n for n, column in enumerate(grid.columns) if _is_blank(column[-1:]) and _is_blank(column[_SIDE_ROWS:])]
    cells = [text(grid.columns[n][:_SIDE_ROWS]) for n in short]
    words = [matches(column, r"^\pL{2,}[ _]?\pL{2,}").sum() for column in cells]
    if not any(words):
        return  # Without names, they are dead sensors.
    in_order = cells if words[0] >= words[-1] else cells[::-1]  # The names go before their values and units.
    rows = zip(*(column.to_pylist() for column in in_order), strict=True)
    grid.notes += [" ".join(dict.fromkeys(filter(None, row))) for row in rows]
    for n in reversed(short):
        del grid.headers[n], grid.columns[n]


def _is_blank(column: Column) -> bool:
    return bool((text(column) if is_text(column) else column).null_count == len(column))


def read_notes(recording: RawRecording, notes: list[str]) -> list[str]:
    """Take the rate, speed and time from lines such as `Sample rate: 25.6 kHz`, and give the channels' units."""
    units: list[str] = []
    for note in notes:
        note = note[:200]
        if stated := _TIME.fullmatch(note):
            recording.time = stated[1]
        elif (stated := _UNITS.fullmatch(note)) and (stated[1] or "").lower() in ("horizontal", "x", "time"):
            recording.time_unit = stated[2].split()[0].lower()
        elif stated:
            units = stated[2].split()
        for name, number, suffix in _NUMBER.findall(_SAMPLES_A_SECOND.sub(r"\1Hz", note)):
            _note_number(recording, name, number, suffix.lower())
    return units


def _note_number(recording: RawRecording, name: str, number: str, suffix: str) -> None:
    if suffix in ("", "hz", "khz", "mhz", "rpm", "s", "ms", "us", "µs"):
        # Nobody samples at 25.600 Hz or runs at 1,797 rpm with three decimals.
        is_whole = suffix in ("", "hz", "rpm") and not _FINE_UNIT.search(name)
        grouped = is_whole and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", number)
        plain = re.sub("[.,]", "", number) if grouped else number.replace(",", ".")
        if plain.count(".") < 2:
            recording.note(f"{name} {suffix}", float(plain))
