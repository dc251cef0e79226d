"""Stated units and scales are used or refused. Each right value is that of a sine, by formula."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.readers import files
from tests.readers.files import RATE, waveform
from wearline.errors import BadFileError
from wearline.features import velocity_rms_mm_s

ANGLE = 2 * np.pi * 31.3 * np.arange(2000) / RATE + 1
OMEGA = 2 * np.pi * 31.3
VELOCITY = 0.005 * np.sqrt(2) * np.sin(ANGLE)  # 5 mm/s RMS
ACCELERATION, DISPLACEMENT = 0.005 * np.sqrt(2) * OMEGA * np.cos(ANGLE), -0.005 * np.sqrt(2) / OMEGA * np.cos(ANGLE)
IN_G = ACCELERATION / 9.80665


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def assert_true_motion(read):
    assert read.signals[0, 20:-20] == pytest.approx(IN_G[20:-20], abs=0.02 * IN_G.max())
    assert velocity_rms_mm_s(read.signals, RATE, "g")[0] == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize(
    ("header", "values", "settings"),
    [
        ("a [ft/s^2]", ACCELERATION / 0.3048, {}),
        ("a (cm/sec²)", ACCELERATION * 100, {}),
        ("v [mm/s]", VELOCITY * 1e3, {}),
        ("v_ips", VELOCITY / 0.0254, {}),
        ("d (µm)", DISPLACEMENT * 1e6, {}),
        ("d [mils]", DISPLACEMENT / 2.54e-5, {}),
        ("v", VELOCITY * 1e3, {"unit": "mm/s"}),
        ("a [mV]", IN_G * 100, {"sensitivity": "100 mV/g"}),
        ("a [Volts]", IN_G * 0.1, {"sensitivity": {"a": "100 mV/g", "b": "1 V/g"}}),
        ("v [V]", VELOCITY * 4, {"sensitivity": "4 mV/(mm/s)"}),
        ("a [LSB]", IN_G * 16384, {"sensitivity": "16384 counts/g"}),
        ("Acceleration (X)", IN_G, {}),
        ("a (drive end)", IN_G, {}),
    ],
)
def test_every_sensor_gives_the_same_motion(header, values, settings):
    assert_true_motion(waveform(csv(**{header: values}), **{"unit": "g"} | settings))


@pytest.mark.parametrize("unit", ["Amps", "A", "mV", "bar", "°C", "deg C", "A rms", "counts"])
def test_another_unit_is_never_taken_for_g(unit):
    for data in (csv(**{f"x [{unit}]": IN_G}), f"Unit: {unit}\n{csv(x=IN_G, y=IN_G)}", files.tdms(unit_string=unit)):
        with pytest.raises(BadFileError, match=r"channel 'x.*`sensitivity`"):
            waveform(data, unit="g")


def test_directions_and_a_tachometer_are_no_volts():
    read = waveform(csv(**{"de (H)": IN_G, "de (V)": IN_G, "de (A)": IN_G, "tach [V]": IN_G}), unit="g")
    assert read.without_tachometer().stated_units == ("", "", "")


def test_a_windows_encoded_unit_is_known():
    data = files.tdms(unit_string="m/s#").replace(b"m/s#", "m/s²".encode("cp1252"))
    assert waveform(data, unit="g").signals[0] == pytest.approx(files.X / 9.80665)


def uff(values, quantity, label="NONE", lengths_a_metre=None):
    import pyuff

    record = {
        "type": 58, "func_type": 1, "id1": "x", "rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0,
        "data": values, "x": np.arange(len(values)) / RATE, "abscissa_spacing": 1, "binary": 0,
        "abscissa_spec_data_type": 17, "ordinate_spec_data_type": quantity, "orddenom_spec_data_type": 0,
        "ordinate_axis_units_lab": label,
    }  # fmt: skip
    units = {"type": 164, "units_code": 9, "length": lengths_a_metre, "force": 1.0, "temp": 1.0, "temp_offset": 0.0}
    with tempfile.TemporaryDirectory() as folder:
        pyuff.UFF(str(path := Path(folder, "a.uff"))).write_datasets(
            [units, record] if lengths_a_metre else record, "add"
        )
        return path.read_bytes()


def test_a_universal_files_quantity_and_system_of_units_count():
    assert_true_motion(waveform(uff(ACCELERATION * 1e3, 12, lengths_a_metre=1000.0), unit="g"))
    assert_true_motion(waveform(uff(VELOCITY / 0.0254, 11, lengths_a_metre=39.37008), unit="g"))
    assert_true_motion(waveform(uff(IN_G, 12, "g", lengths_a_metre=1000.0), unit="g"))
    for data, cause in ((uff(IN_G, 13), "force"), (uff(IN_G, 11), "velocity"), (uff(IN_G, 11, "g"), "said to be")):
        with pytest.raises(BadFileError, match=cause):
            waveform(data, unit="g")


def test_a_tdms_scale_is_applied_or_refused():
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Linear_Slope": 0.5, "NI_Scale[0]_Linear_Y_Intercept": 0.0}
    assert waveform(files.tdms(**scale, **{"NI_Scale[0]_Scale_Type": "Linear"})).signals[0] == pytest.approx(
        files.X / 2
    )
    with pytest.raises(BadFileError, match=r"cannot be applied.*Cubic"):
        waveform(files.tdms(**scale, **{"NI_Scale[0]_Scale_Type": "Cubic"}))


def tdms(*segments):
    """Each segment is a list of a channel's name, its step and its start in seconds."""
    from nptdms import ChannelObject, TdmsWriter

    with TdmsWriter(buffer := io.BytesIO()) as writer:
        for segment in segments:
            facts = {
                name: {
                    "wf_increment": step,
                    "wf_start_time": np.datetime64("2024-03-01", "us") + np.timedelta64(int(start * 1e6), "us"),
                }
                for name, step, start in segment
            }
            writer.write_segment([ChannelObject("run", name, IN_G, own) for name, own in facts.items()])
    return buffer.getvalue()


def test_tdms_channels_and_segments_must_be_of_one_recording():
    for later in (0, 2.001):
        read = waveform(tdms([("x", 1e-3, 0)], [("x", 1e-3, later)]))
        assert (read.signals.shape, [read.time]) == ((1, 4000), files.seconds("2024-03-01"))
    apart = tdms([("x", 1e-3, 0), ("y", 1e-3, 3600)])
    assert [waveform(apart, channels={"y": "y"}).time] == files.seconds("2024-03-01 01:00")
    refused = {
        "starts 3,600 s after": apart,
        "different times": tdms([("x", 1e-3, 0)], [("x", 1e-3, 600)]),
        "changes its sample rate": tdms([("x", 1e-3, 0)], [("x", 2e-3, 2)]),
    }
    for cause, data in refused.items():
        with pytest.raises(BadFileError, match=cause):
            waveform(data)
