import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.readers.files import seconds, sheet
from wearline.errors import BadFileError


def test_a_sheet_has_all_its_columns_typed_and_keeps_notes():
    rows = sheet("Recordings 2024", "File,Sample rate (Hz),Load\nP1\\a.wav,12000 Hz,007\nb.wav\n").rows
    assert rows.dtypes.astype(str).to_dict() == {
        "file": "str", "asset": "str", "time": "float64", "label": "str", "sample_rate_hz": "float64",
        "speed_rpm": "float64", "point": "str", "load": "str",
    }  # fmt: skip
    assert (rows["file"].tolist(), rows["load"][0]) == (["P1/a.wav", "b.wav"], "007")
    assert_array_equal(rows["sample_rate_hz"], [12000, np.nan])


def test_either_time_of_an_event_settles_the_order_of_both():
    read = sheet("events", "asset,time,event,end\nP1,01/02/2024,fault,13/02/2024\n")
    assert (read.dated, *read.rows.loc[0, ["time", "end"]]) == (
        True,
        *seconds("2024-02-01", "2024-02-13 23:59:59.999999"),
    )
    assert not sheet("events", "asset,time,event\n1,192,failure\n").dated


def test_an_event_is_recorded_by_the_end_of_the_day_that_is_given():
    read = sheet("events", "asset,time,event,Recorded,recorded by\nP1,01/02/2024,fault,13/02/2024,Ann\n")
    assert [*read.rows.loc[0, ["time", "recorded"]]] == seconds("2024-02-01", "2024-02-13 23:59:59.999999")


def test_unrelated_columns_are_notes():
    assert len(sheet("assets", "asset,asset_type,contact,notes,site,model\nA,a,b,c,d,e\n").rows) == 1
    assert len(sheet("recordings", "file,file_size,sample,level,time_zone,load\nA,a,b,c,d,e\n").rows) == 1
    assert len(sheet("events", "asset,time,event,drive_end,downtime,work_order\nA,1,fault,c,d,e\n").rows) == 1


@pytest.mark.parametrize("day", ["2024-03-31", "31.03.2024", "20240331", "31 Mar 2024"])
def test_a_repair_with_no_clock_counts_from_the_end_of_its_day(day):
    lines = [f"A,{day},{event}," for event in ("failure", "replacement", "healthy", "fault")]
    lines += [f"A,{day},healthy,{day}", f"A,{day} 00:00,replacement,".replace("A", "B", 1)]
    lines += [f"C,{day},failure,", f"C,{day} 14:00,replacement,"]
    rows = sheet("events", "\n".join(["asset,time,event,end", *lines]), timezone="Europe/Berlin").rows
    start, noon, end = seconds("2024-03-30 23:00", "2024-03-31 12:00", "2024-03-31 21:59:59.999999")
    assert rows["time"].tolist() == [end, end, end, start, start, start, noon, noon]
    assert rows["end"][4] == end


def test_assets_and_fingerprints():
    assert sheet("assets", "asset;criticality\nA;High\nB;low\nC;2,5\n").rows["criticality"].tolist() == [3, 1, 2.5]
    assert sheet("assets", "asset\nPump 1\nPump 2\n").rows["asset"].tolist() == ["Pump 1", "Pump 2"]
    chart = sheet("fingerprints", "Fault,Oil Temp\nSeal Leak,-1.5\n").rows
    assert chart.to_dict("list") == {"fault": ["seal_leak"], "oil_temp": [-1.5]}
    assert sheet("events", "asset,time,event\n").rows.shape == (0, 6)


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("events", "asset,time,event\nA,1,fault\n\nA,2,broke\n", "line 4: `event` is 'broke'; write one of fault"),
        ("events", "asset,time,event\nA,2024-01-01,fault\nA,5,healthy\n", "line 3: `time` is '5'"),
        ("events", "asset,time,event\n,1,fault\n", "line 2: `asset` is empty"),
        ("events", "asset,time,event,end\nA,5,fault,4\n", "line 2: `end` is '4'; it must not be before"),
        ("events", "asset,time,event\nA,1,fault\nA,2,fault,wear\nA,3,fault\n", "line 3 does not fit the header"),
        ("events", "machine,time,event\nA,1,fault\n", "no column 'asset'"),
        ("recordings", "file,label\na,x\na,y\n", "line 3: `file` is 'a'; an earlier line"),
        ("recordings", "file,sample_rate_hz\na,12 kHz\n", "line 2: `sample_rate_hz` is .* write a number"),
        ("recordings", "file,sample_rate_hz\na,0\n", "above 0"),
        ("assets", "asset,criticality\nA,urgent\n", "or low, medium or high"),
        ("assets", "asset,element_diameter,pitch_diameter\nA,40,8\n", "must be under `pitch_diameter`"),
        ("fingerprints", "fault,a\nx,1\ny,2\nz,lots\n", "line 4: `a` is 'lots'"),
        ("recordings", "file,sample_rate_hz\na,1e300\n", "line 2: `sample_rate_hz` is '1e300'"),
        ("recordings", "file,lable\na,x\n", "'lable' is unknown, and the nearest known one is 'label'"),
        ("recordings", "file,Speed\na,1\n", "nearest known one is 'speed_rpm'"),
        ("events", "asset,time,event,End time\nA,1,fault,2\n", "nearest known one is 'end'"),
        ("events", "asset,time,event,Date recorded\nA,1,fault,2\n", "nearest known one is 'recorded'"),
        ("events", "asset,time,event,recorded\nA,2024-01-01,fault,yes\n", "line 2: `recorded` is 'yes'"),
        ("assets", "asset,velocity_limit\nA,7\n", "nearest known one is 'velocity_limit_mm_s'"),
        ("notes", "a\n1\n", "rename it"),
    ],
)
def test_a_wrong_row_is_an_error_that_names_its_line(kind, text, cause):
    with pytest.raises(BadFileError, match=cause):
        sheet(kind, text)


def test_a_markdown_fence_is_no_row():
    assert sheet("assets", "```csv\nasset,speed_rpm\nP1,1480\n```\n").rows["asset"].tolist() == ["P1"]


def test_excels_numbers_for_dates_are_noted_until_the_settings_say_what_they_are():
    data = "asset,time,event\nP1,45365.4375,failure\n"
    assert 'epoch = "excel"' in sheet("events", data).note
    assert sheet("events", data, epoch="excel").note is None
