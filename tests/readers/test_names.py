import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.readers.files import seconds
from wearline.readers import canonical, escape_formulas, is_left_out, sheet_kind, time_in_name
from wearline.settings.reading import Reading


def test_canonical():
    assert {canonical(text) for text in ("Öl Temp", "\ufeffO\u0308L\u00a0 TEMP ", "öl_temp")} == {"öl_temp"}
    assert [canonical(text) for text in ("007", "1.0", "1.50", "NA")] == ["007", "1", "1.50", "na"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text())
def test_canonical_is_settled_after_one_pass(text):
    assert canonical(canonical(text)) == canonical(text)


@pytest.mark.parametrize(
    ("name", "options", "utc"),
    [
        ("P1/2004.02.12.10.32.39", {}, "2004-02-12 10:32:39"),
        ("P1/vib_20240131_143000.csv.gz", {"timezone": "Europe/Berlin"}, "2024-01-31 13:30"),
        ("P1/20240131T143000Z.npy", {"timezone": "Europe/Berlin"}, "2024-01-31 14:30"),
        ("2024-01-31T14-30-00.250+0100.wav", {}, "2024-01-31 13:30:00.25"),
        ("P1/2024/01/31/143000.wav", {}, "2024-01-31 14:30"),
        ("P1/year=2024/month=01/day=31/run_14-30-00.wav", {}, "2024-01-31 14:30"),
        ("2023-05-05/2024-01-31 02.30.00 PM.csv", {}, "2024-01-31 14:30"),
        ("run 31-01-2024.csv", {}, "2024-01-31"),
        ("run 01-02-2024.csv", {"date_order": "mdy"}, "2024-01-02"),
        ("1700000000.csv", {"epoch": "s"}, "2023-11-14 22:13:20"),
        ("run 01-02-2024.csv", {}, None),
        ("1700000000.csv", {}, None),
        ("Bearing1_1/acc_02121.csv", {}, None),
        ("sn2024013199.csv", {}, None),
        ("2024-02-30.csv", {}, None),
        ("2024-01-01_to_2024-02-01.csv", {}, None),
        ("2024-10-27_02-30.csv", {"timezone": "Europe/Berlin"}, None),
    ],
)
def test_time_in_name(name, options, utc):
    assert time_in_name(name, Reading(**options)) == (utc and seconds(utc)[0])


def test_what_is_left_out():
    fleet = Reading(exclude=["temp_*.csv", "old/"])
    out = [".DS_Store", "P1/._a.csv", "~$a.xlsx", "a.csv.part", "P1/Thumbs.db", "P1/", "P1/TEMP_01.csv", "P1/old/a.csv"]
    assert all(is_left_out(key, fleet) for key in out)
    assert not any(is_left_out(key, fleet) for key in ["P1/oil_temp_1.csv", "gold/a.csv", "2004.02.12.10.32.39"])


def test_sheet_kind():
    assert [sheet_kind(name) for name in ("a/Events 2024.xlsx", "events/a.csv")] == ["events", None]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_exported_text_is_no_formula(dtype):
    cells = pd.Series(["=1+1", " @A1", "-2+3", "a;=B1", "-1.5", "P-1", None], dtype=dtype)
    frame = pd.DataFrame({"+x": cells, "n": -1})
    lines = escape_formulas(frame).to_csv(index=False).splitlines()
    assert lines == ["'+x,n", "'=1+1,-1", "' @A1,-1", "'-2+3,-1", "a;'=B1,-1", "-1.5,-1", "P-1,-1", ",-1"]
    assert frame.iloc[0, 0] == "=1+1"


@pytest.mark.parametrize("setting", [{"timezone": "Berlin"}, {"encoding": "ansii"}, {"encoding": "zip"}])
def test_an_unknown_zone_or_encoding_is_refused_with_the_settings(setting):
    with pytest.raises(ValueError, match="is not a"):
        Reading(**setting)
