import numpy as np
import pandas as pd
import pytest

from tests.readers.files import seconds, table, written
from wearline.errors import BadFileError

BERLIN = {"timezone": "Europe/Berlin"}


def times(cells, **settings):
    return table("t;a\n" + "".join(f"{cell};1\n" for cell in cells), time="t", **settings).keys["time"].tolist()


@pytest.mark.parametrize(
    ("cells", "settings", "utc"),
    [
        (["2024-07-01 12:00", "2024-01-01 12:00"], BERLIN, ["2024-07-01 10:00", "2024-01-01 11:00"]),
        (["2024-07-01T12:00+05:30", "2024-07-01 12:00"], BERLIN, ["2024-07-01 06:30", "2024-07-01 10:00"]),
        (["2024-07-01T12:00:00.25Z"], BERLIN, ["2024-07-01 12:00:00.25"]),
        (["01/02/2024", "13/02/2024"], {}, ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "1/13/2024 12:05 am"], {}, ["2024-01-02", "2024-01-13 00:05"]),
        (["01/02/2024"], {"date_order": "mdy"}, ["2024-01-02"]),
        (["24-01-02"], {"date_order": "ymd"}, ["2024-01-02"]),
        (["01.02.2024 24:00", "3. März 2024", "March 3rd, 2024"], {}, ["2024-02-02", "2024-03-03", "2024-03-03"]),
        (["20240131"], {}, ["2024-01-31"]),
        (["1700000000000"], {"epoch": "ms"} | BERLIN, ["2023-11-14 22:13:20"]),
        (["45356,5"], {"epoch": "excel"} | BERLIN, ["2024-03-05 11:00"]),
        (["2024-10-27 02:30"], {"repeated_hour": "second"} | BERLIN, ["2024-10-27 01:30"]),
        (
            [f"2024-10-27 {clock}" for clock in ("02:00", "02:30", "02:00", "02:30", "03:00")],
            {"repeated_hour": "in_order"} | BERLIN,
            pd.date_range("2024-10-27", periods=5, freq="30min"),
        ),
    ],
)
def test_dates(cells, settings, utc):
    assert times(cells, **settings) == seconds(*utc)


@pytest.mark.parametrize(
    ("cells", "settings", "cause"),
    [
        (["01/01/2024", "01/02/2024"], {}, r"line 3: '01/02/2024' can be read .* set `date_order`"),
        (["24/01/13"], {}, "set `date_order`"),
        (["13/01/2024", "01/14/2024"], {}, "line 3: '01/14/2024' is not a date in the order 'dmy'"),
        (["01/02/2024", "01/14/2024"], {"date_order": "dmy"}, "which `date_order` gives"),
        (["2024-10-27 02:30"], BERLIN, "line 2: 2024-10-27 02:30:00 came twice .* `repeated_hour`"),
        (["2024-03-31 02:30"], BERLIN, "does not exist in Europe/Berlin"),
        (["2024-01-31 10:00 EST"], {}, "line 2 has '2024-01-31 10:00 EST' for its time"),
    ],
)
def test_an_ambiguous_time_names_its_setting(cells, settings, cause):
    with pytest.raises(BadFileError, match=cause):
        times(cells, **settings)


def test_numbers_stay_numbers_and_an_impossible_date_costs_its_row():
    assert times(["1", "2,5", "100000"], **BERLIN) == [1, 2.5, 100000]
    assert times(["2024-02-29", "2023-02-29", "9999-12-31"]) == seconds("2024-02-29")


@pytest.mark.parametrize("name", ["Date", "Time"])
def test_a_day_and_a_clock_in_two_columns_are_one_time(name):
    read = table("Date,Time,a\n13.01.2024,10:30:00,1\n", time=name)
    assert (read.keys["time"].tolist(), list(read.features)) == (seconds("2024-01-13 10:30"), ["a"])


@pytest.mark.parametrize("zone", ["America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_zones_agree_with_pandas(zone):
    naive = pd.Series(pd.to_datetime(np.random.default_rng(0).integers(15e8, 18e8, 300), unit="s"))
    aware = naive.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").dropna()
    for column in (naive[aware.index], aware):
        read = table(written(pd.DataFrame({"t": column, "a": 1}).to_parquet), time="t", timezone=zone)
        assert read.keys["time"].tolist() == seconds(*aware)
