import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peer_features import peer_features
from wearline.features import DEFECTS, WaveformFeatures, defect_orders

ORDERS = defect_orders(9, 0.3126, 1.537)


def frame(windows, rate=12000, *facts, **options):
    values, names = WaveformFeatures(rate, **options).named(windows, *facts)
    return pd.DataFrame(values, columns=[name.removeprefix("ch0.") for name in names])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def tone(hz, samples=2048, rate=12000):
    return np.sin(2 * np.pi * hz * np.arange(samples) / rate)


def struck(hz, rate, samples, ring_hz):
    """Simulate windows of a housing that rings at each strike, under noise and a far louder tone."""
    strikes = np.diff(np.floor(np.arange(20 * samples + 1) * hz / rate))
    rings = signal.lfilter(*signal.iirpeak(ring_hz, ring_hz / 400, fs=rate), strikes)
    return (rings / rings.std() + noise(len(rings)) + 30 * tone(50, len(rings), rate)).reshape(20, -1)


@pytest.mark.parametrize("samples", [64, 333, 1024, 2560])
def test_values_equal_those_of_scipy_and_pywavelets(samples):
    windows = noise(5, 2, samples) ** 3 + 3 * tone(440, samples) + 100
    ours = WaveformFeatures(12000, unit="g").transform(windows)
    np.testing.assert_allclose(ours, peer_features(windows, 12000, "g"), rtol=1e-4, atol=1e-3)


def test_statistics_have_their_textbook_values():
    x = np.exp(noise(4096))
    row = frame([x, 2 * tone(375, 4096)])
    assert row["skewness"][0] == pytest.approx(stats.skew(x), rel=1e-5)
    assert 10 ** (row["kurtosis_db"] / 10).to_numpy() == pytest.approx([stats.kurtosis(x) + 3, 1.5], rel=1e-5)
    sine = row.loc[1, ["rms_db", "peak_db", "crest_factor_db", "shape_factor_db"]]
    assert 10 ** (sine.to_numpy() / 20) == pytest.approx([2**0.5, 2, 2**0.5, 1.11], rel=0.005)


@pytest.mark.parametrize("rate", [12000, 48000])
@pytest.mark.parametrize("samples", [2048, 4096, 12000])
def test_one_g_at_100_hz_reads_the_same_at_any_rate(rate, samples):
    row = frame([tone(100, samples, rate)], rate, unit="g").iloc[0]
    assert row["velocity_rms_mm_s"] == pytest.approx(11.04, rel=0.01)
    assert [row["peak_hz"], row["centroid_hz"]] == pytest.approx([100, 100], rel=0.01)


def test_a_tone_is_in_the_bands_that_name_it():
    row = frame([3 * tone(1265)], 12000, 1265 * 60 / 7).iloc[0]
    for name in ("band_1219-1312hz_db", "shaft_7x_db"):
        assert row[name] == pytest.approx(20 * np.log10(3 / 2**0.5), abs=0.1)
    assert row.filter(like="share").idxmax() == "packet_1125-1500hz_share_db"
    assert (10 ** (row.filter(like="share") / 10)).sum() == pytest.approx(1)


def test_modulation_is_found_at_its_carrier_and_rate():
    row = frame([(1 + 0.5 * tone(110)) * tone(3700)]).iloc[0]
    assert row["modulation_3000-4500hz_db"] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.1)
    assert row.filter(like="envelope").idxmax() == "envelope_93.8-135hz_db"


@pytest.mark.parametrize("defect", range(3))
@pytest.mark.parametrize(
    ("rate", "samples", "rpm", "ring_hz"),
    [(12000, 2048, 1797, 3600), (25600, 8192, 980, 8000), (48000, 32768, 2950, 4000)],
)
def test_evidence_names_the_defect_despite_slip(defect, rate, samples, rpm, ring_hz):
    windows = struck(0.99 * ORDERS[defect] * rpm / 60, rate, samples, ring_hz)
    assert frame(windows, rate, rpm, ORDERS)[f"{DEFECTS[defect]}_evidence"].mean() > 0.9


@pytest.mark.parametrize("samples", [1024, 2048, 16384])
def test_noise_is_evidence_of_no_defect(samples):
    assert frame(noise(60, samples), 12000, 1797, ORDERS)["no_defect_evidence"].mean() > 0.7


def test_facts_add_features_that_are_missing_where_unknown():
    windows = noise(3, 2, 1024)
    plain = frame(windows)
    full = frame(windows, 12000, [1800, np.nan, 1800], [ORDERS, ORDERS, [np.nan] * 4])
    pd.testing.assert_frame_equal(full[plain.columns], plain)
    assert full["ch1.shaft_1x_db"].isna().tolist() == [False, True, False]
    assert full["ch1.ball_evidence"].isna().tolist() == [False, True, True]
    assert full.iloc[1].drop(plain.columns).isna().all()
    assert "ball_db" not in frame(windows, 12000, 1800)


@pytest.mark.parametrize("rate", [1 / 60, 50, 12000, 1e6])
@pytest.mark.parametrize("denoise", [False, True])
def test_finite_windows_give_finite_features_with_distinct_names(rate, denoise):
    for samples in (1, 2, 5, 31, 32, 63, 64, 127, 1000):
        x = noise(samples)
        alternating, spike = (-1.0) ** np.arange(samples), np.eye(1, samples)[0]
        windows = [0 * x, 0 * x + 0.1, x, x * 1e200, x * 1e-200, x + 1e9, alternating, spike, spike[::-1]]
        speeds = np.resize([0, 1e-9, 1800, -1800, 1e12], len(windows))
        for level in (1, 8):
            features = frame(windows, rate, speeds, ORDERS, unit="g", denoise=denoise, level=level)
            assert np.isfinite(features.to_numpy()).all(), samples
            assert features.columns.is_unique


def test_gain_moves_levels_only_and_offset_and_type_move_nothing():
    counts = (noise(4, 1024) * 3000).astype(np.int16)
    plain = frame(counts.astype(float))
    for same in (counts, counts.astype(np.float32), counts + 1e7):
        np.testing.assert_allclose(frame(same), plain, rtol=1e-5, atol=1e-4)
    levels = plain.columns.str.match("rms_db|peak_db|band_|packet_.*hz_db")
    np.testing.assert_allclose(frame(counts * 10.0), plain + 20 * levels, rtol=1e-5, atol=1e-4)


def test_a_window_depends_on_no_other_and_the_input_is_untouched():
    windows, speeds = noise(300, 2, 1024), np.linspace(900, 3000, 300)
    windows[7, 1, 5], windows[8, 1, 5] = np.nan, np.inf
    kept, extractor = windows.copy(), WaveformFeatures(12000, unit="g")
    whole = extractor.transform(windows, speeds, ORDERS)
    with ThreadPoolExecutor(2) as pool:
        parts = pool.map(lambda i: extractor.transform(windows[i : i + 3], speeds[i : i + 3], ORDERS), range(0, 300, 3))
        np.testing.assert_allclose(np.vstack(list(parts)), whole, rtol=1e-5, atol=1e-4)
    np.testing.assert_array_equal(windows, kept)
    spoilt = np.isnan(whole.reshape(300, 2, -1))
    assert np.argwhere(spoilt.any(axis=2)).tolist() == np.argwhere(spoilt.all(axis=2)).tolist() == [[7, 1], [8, 1]]


def test_denoising_removes_the_noise_and_keeps_the_tone():
    windows = tone(70) + 0.3 * noise(10, 2048)
    change = (frame(windows, denoise=True) - frame(windows)).mean()
    assert change["band_3000-3094hz_db"] < -20
    assert change["band_64.5-93.8hz_db"] == pytest.approx(0, abs=0.1)


def test_it_works_in_a_pipeline():
    windows, labels = noise(40, 2, 512), np.arange(40) % 2
    windows[labels == 1, 1] += 2 * tone(900, 512)
    extractor = WaveformFeatures(sample_rate_hz=12000, channels=["motor", "pump"])
    model = clone(make_pipeline(extractor, StandardScaler(), LogisticRegression())).fit(windows[:20], labels[:20])
    assert model.score(windows[20:], labels[20:]) == 1
    assert model[:-1].get_feature_names_out().tolist() == extractor.named(windows)[1]
    table = extractor.set_output(transform="pandas").fit_transform(windows, speed_rpm=1800)
    assert {"motor.rms_db", "pump.shaft_1x_db"} < set(table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: frame(np.ones(64)), "of shape"),
        (lambda: frame(np.ones((1, 64)), 0), "sample_rate_hz"),
        (lambda: frame(np.ones((1, 64)), unit="mm"), "unit"),
        (lambda: frame(np.ones((1, 2, 64)), channels=["a", "a"]), "2 channels"),
        (lambda: frame(np.ones((1, 64)), 100, [1, 2]), "speed_rpm must have shape"),
        (lambda: frame(np.ones((1, 64)), 100, 1, [1, 2]), "defect_orders must have shape"),
        (lambda: WaveformFeatures(100).fit(np.ones((1, 64))).transform(np.ones((1, 65))), "fitted on"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_importing_the_package_is_light():
    code = "import sys, wearline.features; print({'numba', 'pywt', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
