import io
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from tests.readers import files
from tests.readers.files import RATE, RECORDING, X, Y, waveform, written
from wearline.errors import BadFileError

PLAIN = RECORDING[["x", "y"]]


@pytest.mark.parametrize("form", files.RECORDINGS)
def test_every_format_gives_the_same_signals_and_its_own_rate(form):
    read = waveform(files.RECORDINGS[form](), sample_rate_hz=2000, channels={"a": "X", "b": "y"}, columns=["x", "y"])
    assert (read.channels, read.sample_rate_hz, read.bad_cells) == (("a", "b"), RATE, 0)
    assert_array_equal(read.signals, [X, Y])


@pytest.mark.parametrize("array", [np.array([X, Y]), np.array([X, Y]).T, np.array([X, Y], ">f8")[None]])
def test_samples_lie_along_the_longer_side(array):
    read = waveform(written(np.save, array))
    assert (read.channels, read.sample_rate_hz) == (("ch1", "ch2"), None)
    assert_array_equal(read.signals, [X, Y])


@pytest.mark.parametrize(("dtype", "half", "offset"), [("u1", 128, 128), ("i2", 2**15, 0), ("i4", 2**31, 0)])
def test_wav_is_scaled_to_full_scale(dtype, half, offset):
    samples = (np.array([0, 0.5, -1, 0.25]) * half + offset).astype(dtype)
    assert_array_equal(waveform(files.wav(samples)).signals, [[0, 0.5, -1, 0.25]])


def test_mat_agrees_with_scipy_inside_structs_and_cells():
    cells = np.empty(2, object)
    cells[:] = [X.astype("f4"), (Y * 1000).astype("i2")]
    data = files.mat5({"a": {"b": {"c": np.column_stack([X, Y])}, "cells": cells, "RPM": 1797}, "gains": [1, 2, 3]})
    read, peer = waveform(data), loadmat(io.BytesIO(data), simplify_cells=True)["a"]
    assert (read.channels, read.speed_rpm) == (("a.b.c_1", "a.b.c_2", "a.cells_1", "a.cells_2"), 1797)
    assert_array_equal(read.signals, [*peer["b"]["c"].T, *peer["cells"]])


def test_a_mat_file_of_version_4_is_read():
    read = waveform(files.mat5({"x": X, "y": Y, "fs": 500.0}, format="4"))
    assert (read.channels, read.sample_rate_hz) == (("x", "y"), 500)
    assert_array_equal(read.signals, [X, Y])


def test_a_missing_channel_is_left_out_and_none_at_all_lists_what_there_is():
    data = files.mat5({"X098_DE_time": X, "X099_DE_time": Y})
    read = waveform(data, "99.mat", channels={"drive": "*_DE_time", "fan": "*_FE_time"})
    assert read.channels == ("drive",)
    assert_array_equal(read.signals, [Y])
    with pytest.raises(BadFileError, match=r"matches 'x098_de_time', 'x099_de_time'; narrow"):
        waveform(data, channels={"drive": "*_DE_time"})
    with pytest.raises(BadFileError, match=r"^file: it has none of the channels 'z'; its signals are 'x098_de_time'"):
        waveform(data, channels={"z": "z"})


@pytest.mark.parametrize(
    ("header", "unit", "factor"),
    [
        ("x [m/s²],y (m/s^2)", "g", 1 / 9.80665),
        ("x_g,y_g", "m/s2", 9.80665),
        ("x,y\nm/s2,m/s2", None, 1 / 9.80665),
        ("Unit: mg\nx,y", "g", 1e-3),
        ("x,y", "m/s2", 1),
    ],
)
def test_stated_units_are_converted(header, unit, factor):
    read = waveform(f"{header}\n{PLAIN.to_csv(index=False, header=False)}", unit=unit)
    assert read.channels == ("x", "y")
    assert_allclose(read.signals, np.array([X, Y]) * factor)


def test_the_start_time_and_the_title_lines_count():
    title = "Logger 7\nSample rate: 25.6 kHz\nSpeed = 1480 rpm\nStart time: 2024-03-01 10:00:00\n\n"
    read = waveform(title + PLAIN.to_csv(index=False), timezone="Europe/Berlin")
    assert (read.sample_rate_hz, read.speed_rpm, read.time) == (25600, 1480, *files.seconds("2024-03-01 09:00"))
    assert [waveform(files.lvm(), timezone="Europe/Berlin").time] == files.seconds("2024-03-01 09:00:00.5")
    utc = files.tdms(wf_start_time=np.datetime64("2024-03-01T10:00"))
    assert [waveform(utc, timezone="Europe/Berlin").time] == files.seconds("2024-03-01 10:00")


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "overload", "9.9e37", "inf"])
@pytest.mark.parametrize("at", [0, 50, 199])
@pytest.mark.parametrize("header", [True, False])
def test_a_bad_sample_is_interpolated_and_counted(cell, at, header):
    frame = PLAIN.astype(object)
    frame.loc[at, "y"] = cell
    read = waveform(frame.to_csv(index=False, header=header))
    expected = Y.copy()
    expected[at] = Y[[n for n in (at - 1, at + 1) if 0 <= n < 200]].mean()
    assert read.bad_cells == 1
    assert_allclose(read.signals, [X, expected])


@pytest.mark.parametrize("title", ["25600\nx", "2024-03-01 10:00:00\nx", "fs=2000"])
def test_a_number_in_the_title_is_no_sample(title):
    assert_array_equal(waveform("\n".join([title, *map(str, X)])).signals, [X])


def test_silent_sensors_are_no_clock():
    assert waveform(written(np.save, np.zeros((5, 100)))).signals.shape == (5, 100)


def test_a_dead_channel_is_left_out_and_does_not_rename_the_others():
    assert waveform(PLAIN.assign(x=np.nan).to_csv(index=False, header=False)).channels == ("ch2",)
    with pytest.raises(BadFileError, match="are missing or no number"):
        waveform(PLAIN.where(PLAIN > 0, "?").to_csv(index=False))


@pytest.mark.parametrize(
    "make",
    [
        lambda: RECORDING.rename(columns={"time": "Frequency (Hz)"}).to_csv(index=False),
        lambda: written(np.save, np.fft.rfft(X)),
        lambda: files.mat5({"f": np.arange(200) * 2.5, "amplitude": abs(X)}),
        lambda: files.tdms(wf_xname="Frequency"),
        lambda: files.lvm("Frequency"),
        lambda: files.uff(function_type=9),
        lambda: RECORDING.assign(time=np.arange(200) * 2.5).abs().to_csv(index=False, header=False),
    ],
)
def test_a_spectrum_is_refused(make):
    with pytest.raises(BadFileError, match="spectrum"):
        waveform(make())


def test_names_need_no_heavy_import():
    code = (
        "import sys; from wearline.readers import is_left_out, time_in_name; import wearline.settings.reading;"
        "assert not {'pandas', 'numpy', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("title", "rate_hz"),
    [
        ("Sample rate: 25.6 kS/s", 25600),
        ("Sample rate (S/s): 25600", 25600),
        ("Sampling rate = 5120 samples/sec", 5120),
        ("Sample rate: 2048sps", 2048),
        ("Sample rate (kHz): 25.600", 25600),
        ("Sample interval (ms): 1.000", 1000),
        ("Sample rate: 25.600 Hz\nMax sample rate: 51.2 kHz", 25600),
    ],
)
def test_a_stated_rate_counts_however_it_is_written_and_a_limit_does_not(title, rate_hz):
    read = waveform(
        f"{title}\nSpeed: 1480 rpm\nMax speed: 3000 rpm\nSpeed limit: 3600 rpm\n" + PLAIN.to_csv(index=False)
    )
    assert (read.sample_rate_hz, read.speed_rpm) == (rate_hz, 1480)
