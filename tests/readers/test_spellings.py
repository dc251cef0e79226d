"""However a file is saved or typed, and in any combination of ways, it gives the same result."""

import csv
import io
import unicodedata
from dataclasses import dataclass

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from tests.readers.files import RECORDING, ROLES, TABLE, X, Y, seconds, sheet, table, waveform

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
DATES = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p",
    "%d/%m/%Y %H:%M:%S.000", "%d-%b-%y %H:%M", "%a, %d %B %Y %H:%M", "%b %d, %Y %I:%M:%S %p", "%Y%m%dT%H%M%S",
    "%Y%m%d%H%M%S", "%Y年%m月%d日 %H:%M",
]  # fmt: skip
TITLES = [[], [["Plant report"]], [["Export, line 2; shift B"], []], [["Machine", "P1"], ["Samples", "200"], []]]


@dataclass
class Style:
    marks: tuple[str, str]
    newline: str
    encoding: str
    title: list
    pad_titles: bool
    case: object
    space: str
    quoting: int
    trailing: bool
    blank_every: int
    dates: str
    last_newline: bool
    seed: int

    def write(self, frame, words=()):
        delimiter, decimal = self.marks

        def cell(name, value):
            if isinstance(value, pd.Timestamp):
                return value.strftime(self.dates)
            if isinstance(value, str):
                return self.word(value) if name in words else value + self.space
            return "" if pd.isna(value) else self.space + repr(value).replace(".", decimal)

        frame = frame.sample(frac=1, random_state=self.seed).sample(frac=1, axis=1, random_state=self.seed)
        rows = [[cell(*pair) for pair in row.items()] for row in frame.to_dict("records")]
        rows = [row + [""] * self.trailing for row in [list(map(self.word, frame)), *rows]]
        for at in range(len(rows), 0, -self.blank_every) if self.blank_every else ():
            rows.insert(at, [""] * len(rows[0]) * (at % 2))
        titles = [row + [""] * (len(rows[0]) - len(row)) * self.pad_titles for row in self.title]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, lineterminator=self.newline, quoting=self.quoting).writerows(
            titles + rows
        )
        return text.getvalue().removesuffix("" if self.last_newline else self.newline).encode(self.encoding)

    def word(self, text):
        return self.space + unicodedata.normalize("NFD", self.case(text.replace("_", " ")))

    @property
    def settings(self):
        return {"encoding": self.encoding.removesuffix("-sig")}


styles = st.builds(
    Style,
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."), (",", ",")]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    title=st.sampled_from(TITLES),
    case=st.sampled_from([str, str.upper, str.title]),
    space=st.sampled_from(["", " "]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    blank_every=st.sampled_from([0, 1, 5]),
    dates=st.sampled_from(DATES),
    seed=st.integers(0, 99),
)


def flat(read):
    frame = read.keys.drop(columns="row").astype({"asset": "str", "label": "str"}).join(read.features)
    return frame.sort_values("time", ignore_index=True)


EXPECTED = TABLE.rename(columns={column: role for role, column in ROLES.items()}).assign(
    time=seconds(*TABLE["timestamp"])
)


@quick
@given(styles, st.booleans())
def test_a_recording(style, timed):
    frame = RECORDING if timed else RECORDING[["x", "y"]]
    read = waveform(style.write(frame), **style.settings)
    assert (read.channels, read.sample_rate_hz, read.bad_cells) == (("x", "y"), 1000 if timed else None, 0)
    order = slice(None) if timed else frame.sample(frac=1, random_state=style.seed).index
    assert_array_equal(read.signals, [X[order], Y[order]])


@quick
@given(styles)
def test_a_wide_table(style):
    read = table(style.write(TABLE, ["fault", "mode"]), **ROLES, **style.settings)
    assert (read.dated, read.bad_cells, read.dropped_rows) == (True, 0, 0)
    assert_frame_equal(flat(read), EXPECTED, check_like=True)


@quick
@given(styles)
def test_a_long_table(style):
    long = TABLE.melt(["machine", "timestamp", "fault"], var_name="tag")
    read = table(style.write(long, ["fault", "tag"]), **ROLES, tag="tag", **style.settings)
    assert (read.bad_cells, read.dropped_rows) == (0, 0)
    assert_frame_equal(flat(read), EXPECTED, check_like=True)


@quick
@given(styles)
def test_a_sheet(style):
    events = TABLE[list(ROLES.values())].set_axis(list(ROLES), axis=1).assign(event="fault")
    read = sheet("events", style.write(events, ["label", "event"]), **style.settings)
    expected = events.assign(time=EXPECTED["time"], end=float("nan"), recorded=float("nan"))
    assert_frame_equal(read.rows.sort_values("time", ignore_index=True), expected, check_like=True)
