import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from benchmarks.datasets import unpacked
from wearline.features import sensor_faults


def sine(period, phase=0.0, samples=4096):
    return np.sin(2 * np.pi * np.arange(samples) / period + phase)


def test_a_dead_a_saturated_and_a_sound_sensor():
    clean = sine(120)
    assert sensor_faults([0 * clean, clean.clip(-0.6, 0.6), clean]) == ["flat", "clipped", None]


@pytest.mark.parametrize("period", [12, 16, 20, 24, 40, 48.3, 120, 400, 2000])
def test_a_cut_sine_is_clipped_on_either_side_and_in_counts(period):
    x = sine(period)
    cut = [x.clip(-0.6, 0.6), x.clip(None, 0.6), x.clip(-0.6, None) + 5, np.round(x.clip(-0.6, 0.6) * 2000)]
    assert sensor_faults(cut) == ["clipped"] * 4


def test_noise_is_clipped_only_when_it_often_meets_the_rail():
    noise = np.random.default_rng(0).normal(0, 16000, 20000)
    counts = noise.clip(-32768, 32767).astype(np.int16)
    assert sensor_faults([counts]) == ["clipped"]
    assert sensor_faults([noise.clip(-48000, 48000)]) == [None]


def test_whole_periods_and_coarse_steps_are_sound():
    rng = np.random.default_rng(0)
    for period in [*range(3, 49), 120, 128, 480, 4096, *rng.uniform(3, 500, 10)]:
        for phase in (0, np.pi / period, rng.uniform(0, 6)):
            x = sine(period, phase)
            heights = [1, 2, 3, 4, 7, 15, 127, *rng.uniform(1, 30, 6)]
            signals = [x, x.astype(np.float32), np.sign(x), *(np.round(x * h) * 0.013 for h in heights)]
            assert sensor_faults(signals) == [None] * len(signals), (period, phase, heights)
    assert sensor_faults([np.round(rng.normal(0, sd, 4096)) for sd in (0.3, 0.5, 1, 3)]) == [None] * 4


def test_a_sensor_that_dies_midway_is_flat():
    noise = np.random.default_rng(0).normal(size=10000)
    dead, skipped = np.where(np.arange(10000) < 7000, noise, 0), np.where(np.arange(10000) < 50, 0, noise)
    assert sensor_faults([dead, skipped, np.full(10000, 4.2)]) == ["flat", None, "flat"]


def test_public_recordings_are_sound(data_dir):
    for name, data in unpacked("cwru"):
        signals = [value.T for key, value in loadmat(io.BytesIO(data)).items() if key.endswith("_time")]
        assert not any(sensor_faults(signal)[0] for signal in signals), name
    for path in (data_dir / "gearbox").glob("*.csv.gz"):
        assert not any(sensor_faults(pd.read_csv(path, engine="pyarrow").to_numpy().T)), path.name
    for name, data in unpacked("femto"):
        if "acc_" in name:
            signals = np.loadtxt(io.BytesIO(data.replace(b";", b",")), delimiter=",", usecols=(4, 5)).T
            assert not any(sensor_faults(signals)), name
