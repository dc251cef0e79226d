"""Made-up files in the layouts of real instruments and databases."""

import json
import subprocess
import sys
import tomllib
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.files import X, Y, seconds, table, waveform
from tests.readers.test_damage import damaged
from wearline.errors import BadFileError
from wearline.readers import suggest_settings

SIGNAL = np.sin(np.arange(600)).round(4)
SIDE = ["Record Length,600", "Sample Interval,2.0e-04", "Source,CH1", "Vertical Units,V", "Horizontal Units,s"]
SCOPES = {
    "beside": "".join(f"{SIDE[n] if n < 5 else ','},,{n * 2e-4:.6f},{value},\n" for n, value in enumerate(SIGNAL)),
    "above": "Model,A1\nSample Interval,200 us\nVertical Units,V\nCH1,CH2\n"
    + "".join(f"{value},{value}\n" for value in SIGNAL),
    "in the units row": "X,CH1,Start,Increment,\nSequence,Volt,-1e-02,2e-04\n"
    + "".join(f"{n},{value},\n" for n, value in enumerate(SIGNAL)),
    "numbered": "x-axis,1,2\nsecond,Volt,Volt\n"
    + "".join(f"{n * 2e-4:+.4E},{value:+E},{value:+E}\n" for n, value in enumerate(SIGNAL)),
}


def suggested(tmp_path, data):
    (tmp_path / "a.csv").write_text(data)
    text = suggest_settings(tmp_path)
    (fleet,) = tomllib.loads(text)["fleets"].values()
    return fleet, text


def timed(times, header="Time"):
    return pd.DataFrame({header: times, "x": SIGNAL[: len(times)]}).to_csv(index=False)


@pytest.mark.parametrize("layout", SCOPES)
def test_an_oscilloscopes_rate_and_unit_are_read(layout):
    read = waveform(SCOPES[layout], sample_rate_hz=25600, unit="g", sensitivity="500 mV/g")
    assert (read.sample_rate_hz, read.bad_cells, set(read.stated_units)) == (5000, 0, {"v"})
    assert read.signals[0] == pytest.approx(2 * SIGNAL)


@pytest.mark.parametrize("separator", [", ", "\t  "])
def test_facts_beside_the_samples_are_read_however_they_are_spaced(separator):
    read = waveform(SCOPES["beside"].replace(",", separator).replace("\t  \t  \t", "\t\t\t"), sample_rate_hz=25600)
    assert (read.sample_rate_hz, read.channels, read.signals.shape) == (5000, ("ch1",), (1, 600))


def test_facts_after_the_samples_may_have_their_names_last():
    backwards = "".join(",".join(line.split(",")[::-1]) + "\n" for line in SCOPES["beside"].splitlines())
    assert waveform(backwards, sample_rate_hz=25600).sample_rate_hz == 5000


@pytest.mark.parametrize("name", ["time_ms [ms]", "Since trigger (ms)"])
def test_a_rising_column_in_a_unit_of_time_gives_the_rate_whatever_its_name(name):
    assert waveform(timed(10 * np.arange(600), name), sample_rate_hz=25600).sample_rate_hz == 100


def test_a_time_unit_may_be_in_the_cells_or_be_stated_twice():
    twice = timed(10 * np.arange(600), "Time (ms)").replace(",x\n", ",x\nms,g\n")
    for data in (twice, timed([f"{10 * n} ms" for n in range(600)])):
        assert waveform(data, sample_rate_hz=25600).sample_rate_hz == 100


def test_milliseconds_are_not_taken_for_microseconds(tmp_path):
    data = timed(4000 + 10 * np.arange(600))
    fleet, text = suggested(tmp_path, data)
    assert (fleet["kind"], "sample_rate_hz" in fleet) == ("waveform", False)
    assert "100 if it is ms, or 100000 if it is us" in text
    assert waveform(data, sample_rate_hz=100).sample_rate_hz == 100
    assert waveform(data, sample_rate_hz=25600, time_unit="ms").sample_rate_hz == 100
    with pytest.raises(BadFileError, match="`time_unit`"):
        waveform(data, sample_rate_hz=25600)


def test_nanosecond_stamps_give_the_rate_and_the_date(tmp_path):
    start = int(seconds("2025-03-04")[0]) * 10**9
    read = waveform(timed(start + 500_000 * np.arange(600)), sample_rate_hz=25600)
    assert (read.sample_rate_hz, [read.time]) == (2000, seconds("2025-03-04"))
    data = timed(start + 600 * 10**9 * np.arange(3))
    assert 'epoch = "ns"' in table(data, time="time").notes[0]
    assert table(data, time="time", epoch="ns").keys["time"][1] == seconds("2025-03-04 00:10")[0]


def lvm(rate_hz, with_times):
    head = (
        f"LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\t{'One' if with_times else 'No'}\n"
        f"***End_of_Header***\t\n\t\nChannels\t1\t\nDelta_X\t{1 / rate_hz:.6f}\t\n***End_of_Header***\t\t\n"
        "X_Value\tx\tComment\n"
    )
    return head + "".join(f"{f'{n / rate_hz:.6f}' * with_times}\t{value}\n" for n, value in enumerate(SIGNAL))


@pytest.mark.parametrize(
    ("rate_hz", "with_times", "fleets_rate"),
    [(2048, False, 1000), (5120, False, 1000), (51200, False, 51200), (51200, True, 1000), (2050, True, 2048)],
)
def test_a_rounded_step_gives_the_true_rate(rate_hz, with_times, fleets_rate):
    assert waveform(lvm(rate_hz, with_times), sample_rate_hz=fleets_rate).sample_rate_hz == rate_hz


def test_a_stated_rate_that_the_times_contradict_is_refused():
    with pytest.raises(BadFileError, match="states a rate of 2000 Hz, but its times give 1000"):
        waveform("Sample rate: 2000 Hz\n" + timed(np.arange(600) / 1000, "Time (s)"))


def test_lost_samples_are_called_so(tmp_path):
    data = timed(np.flatnonzero(np.arange(601) % 10 != 5) / 100, "Time (s)")
    for each in (data, timed(np.flatnonzero(np.arange(601) % 10 != 5) * 10)):
        with pytest.raises(BadFileError, match="10% of its samples were lost"):
            waveform(each, sample_rate_hz=100)
    assert suggested(tmp_path, data)[0]["kind"] == "waveform"


def influx(assets):
    head = "#datatype,string,long,dateTime:RFC3339,double,string,string,string\n#default,_result,,,,,,\n"
    head += ",result,table,_time,_value,_field,_measurement,host\n"
    return "\n".join(
        head + "".join(f",,{n},2025-03-04T00:{at:02}:00Z,{n + at / 100},{field},pumps,{asset}\n" for at in range(10))
        for n, (asset, field) in enumerate((asset, field) for asset in assets for field in ("flow", "heat"))
    )


@pytest.mark.parametrize("assets", [["P1"], ["P1", "P2"]])
def test_influxdbs_annotated_tables(tmp_path, assets):
    fleet, _ = suggested(tmp_path, influx(assets))
    read = table(influx(assets), **{role: fleet[role] for role in ("asset", "time", "tag", "value")})
    assert (list(read.features), len(read.keys), read.dropped_rows) == (["flow", "heat"], 10 * len(assets), 0)
    with pytest.raises(BadFileError, match="`asset` and `tag`"):
        table(influx(assets), time="time", tag="measurement")


def test_codes_for_a_missing_value():
    data = "flow,depth,hours\n20.5,-900,10\n-9999,-999,11\n21.5,-1100,32767\n"
    read = table(data)
    assert read.features.isna().sum().to_dict() == {"depth": 0, "flow": 1, "hours": 0}
    assert [note.split()[0] for note in read.notes] == ["-9999", "32767"]
    assert table(data, missing_values=[32767]).features.isna().sum().to_dict() == {"depth": 0, "flow": 0, "hours": 1}
    gap = waveform(pd.DataFrame({"x": np.where(np.arange(200) == 50, -9999, X), "y": Y}).to_csv(index=False))
    assert (gap.bad_cells, gap.signals[0, 50]) == (1, pytest.approx((X[49] + X[51]) / 2))


def test_a_column_of_anomalies_is_proposed_as_the_label(tmp_path):
    frame = pd.DataFrame({"time": pd.date_range("2025", periods=50), "flow": 20 + X[:50], "anomaly": [0.0, 1.0] * 25})
    fleet, _ = suggested(tmp_path, frame.to_csv(index=False))
    assert (fleet["label"], fleet["normal"]) == ("anomaly", "0")


@pytest.mark.parametrize("data", [*SCOPES.values(), lvm(2048, True), influx(["P1", "P2"])], ids=[*SCOPES, "lvm", "db"])
def test_damaged_layouts_are_read_or_refused_for_a_cause(data):
    for changed in damaged(data.encode()):
        for read in (waveform, lambda data: table(data, asset="host", time="time", tag="field")):
            with suppress(BadFileError):
                found = read(changed)
                assert np.isfinite(found.signals if read is waveform else found.keys["time"]).all()


UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from wearline.errors import BadFileError
from wearline.readers import read_table
from wearline.settings.reading import TableReading
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        read_table(path.read_bytes(), path.name, TableReading())
    except BadFileError as error:
        print(error)
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.slow
def test_small_files_that_would_fill_the_memory_are_refused(tmp_path):
    for keys in (100_000, 9_000):
        (tmp_path / f"{keys}.jsonl").write_text("".join(json.dumps({f"k{n % keys}": 1}) + "\n" for n in range(100_000)))
    repeated = pa.table({"note": pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int32), ["x" * 10_000])})
    pq.write_table(repeated, tmp_path / "dictionary.parquet", store_schema=False)
    by_prefix = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    block = pa.table({"note": ["x" * 100_000] * 1000})
    with pq.ParquetWriter(tmp_path / "prefix.parquet", block.schema, **by_prefix) as writer:
        for _ in range(12):
            writer.write_table(block)
    *causes, peak_kb = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, tmp_path], text=True).splitlines()
    assert ["share so few columns" in cause for cause in causes[:2]] == [True] * 2
    assert ["200 times its size" in cause for cause in causes[2:]] == [True] * 2
    assert int(peak_kb) < 1_000_000
