import numpy as np
import pytest
import pywt

from benchmarks.peer_features import peer_packet_shares
from wearline.features import wavelet_packet_energy

# Each filter length is compiled once, so these are every wavelet of a short, the default and a long length.
WAVELETS = [name for name in pywt.wavelist(kind="discrete") if pywt.Wavelet(name).dec_len in (2, 8, 10, 62)]


@pytest.mark.parametrize("wavelet", WAVELETS)
def test_shares_equal_pywavelets(wavelet):
    rng = np.random.default_rng(0)
    for samples in (1, 2, 3, 7, 16, 61, 255, 1024):
        windows = rng.normal(0.3, 1, (3, samples))
        for level in (1, 2, 5):
            expected = peer_packet_shares(windows, wavelet, level)
            np.testing.assert_allclose(wavelet_packet_energy(windows, wavelet, level), expected, atol=1e-9)


@pytest.mark.parametrize("band", range(8))
def test_bands_are_in_frequency_order(band):
    tone = np.sin(2 * np.pi * (250 + 500 * band) * np.arange(2048) / 8000)
    assert wavelet_packet_energy([tone], "db4", 3).argmax() == band


def test_any_shape_type_and_memory_layout():
    counts = np.random.default_rng(1).integers(-30000, 30000, (4, 2, 600), dtype=np.int16)
    expected = peer_packet_shares(counts[..., ::2].astype(float))
    for windows in (counts, counts.astype(np.float32), np.asfortranarray(counts, float)):
        np.testing.assert_allclose(wavelet_packet_energy(windows[..., ::2]), expected, atol=1e-9)
    assert wavelet_packet_energy(counts[0, 0]).shape == (16,)
    assert wavelet_packet_energy(np.empty((0, 64))).shape == (0, 16)


def test_silence_has_no_shares_and_a_gap_spoils_only_its_window():
    shares = wavelet_packet_energy([np.zeros(64), np.r_[np.nan, np.ones(63)], np.ones(64)])
    assert not shares[0].any()
    assert np.isnan(shares[1]).all()
    assert shares[2, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([1.0], "morl"), "continuous"), (([1.0], "db5", -1), "level"), ((np.empty((2, 0)),), "one sample")],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        wavelet_packet_energy(*arguments)
