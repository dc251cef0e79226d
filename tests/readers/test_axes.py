import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.readers.files import RECORDING, X, Y, seconds, waveform
from wearline.errors import BadFileError

STEPS = np.arange(200)
DATES = pd.date_range("2024-03-01 23:59:59.9", periods=200, freq="ms")


def recording(name, axis, **options):
    return pd.DataFrame({name: axis, "x": X, "y": Y}).to_csv(index=False, **options)


@pytest.mark.parametrize(
    ("name", "axis", "rate"),
    [
        ("Time (s)", (STEPS / 25600).round(6), 25600),
        ("Time (s)", (STEPS / 12000).round(5), 12000),
        ("time_ms", STEPS / 2, 2000),
        ("time [µs]", STEPS * 500 + 17, 2000),
        ("time", STEPS / 2, 2000),
        ("t", STEPS / 2048, 2048),
        ("timestamp", 1.7e9 + STEPS / 1000, 1000),
        ("timestamp", 1_700_000_000_000 + STEPS, 1000),
        ("when", DATES, 1000),
        ("when", DATES.strftime("%H:%M:%S.%f"), 1000),
        ("when", "2024-03-01 10:00", None),
        ("sample", STEPS, None),
        ("time", STEPS, None),
        ("", STEPS, None),
        ("counter", STEPS + 5000, None),
        ("rpm", 1480, None),
    ],
)
def test_an_axis_gives_the_rate_and_is_no_channel(name, axis, rate):
    read = waveform(recording(name, axis))
    assert (read.channels, read.sample_rate_hz) == (("x", "y"), rate)
    assert_array_equal(read.signals, [X, Y])


def test_an_unnamed_time_column_is_no_channel():
    read = waveform(RECORDING.to_csv(index=False, header=False))
    assert (read.channels, read.sample_rate_hz) == (("ch1", "ch2"), 1000)


def test_dates_give_the_start():
    assert [waveform(recording("when", DATES)).time] == seconds(DATES[0])


def test_a_tangential_axis_stays():
    assert waveform(recording("t", X[::-1])).channels == ("t", "x", "y")


@pytest.mark.parametrize("start", ["09:39:39.065", "23:59:59.9", "00:00:00"])
def test_clock_columns_are_no_channels(start):
    at = pd.date_range(f"2024-01-01 {start}", periods=200, freq="ms")
    frame = pd.DataFrame({"hour": at.hour, "minute": at.minute, "second": at.second, "microsecond": at.microsecond})
    for header in (True, False):
        assert_array_equal(waveform(frame.assign(x=X, y=Y).to_csv(index=False, header=header)).signals, [X, Y])


def test_rows_are_put_in_order_and_a_lost_one_is_mended():
    read = waveform(RECORDING.drop(100).sample(frac=1, random_state=0).to_csv(index=False))
    assert (read.sample_rate_hz, read.bad_cells) == (1000, 2)
    assert_allclose(read.signals[0], [*X[:100], (X[99] + X[101]) / 2, *X[101:]])


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        (STEPS / 1000 + 5 * (STEPS > 99), "not evenly spaced"),
        (STEPS % 100 / 1000, "start again"),
        (STEPS * 0.25e2, "name the column with its unit"),
    ],
)
def test_times_of_no_single_recording_are_refused(axis, cause):
    with pytest.raises(BadFileError, match=cause):
        waveform(recording("time", axis), sample_rate_hz=1300)
