"""The speed of the waveform features beside NumPy, SciPy, PyWavelets and TSFEL, on one core."""

import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.peer_features import peer_features, peer_packet_shares
from benchmarks.report import best_of, publish
from wearline.features import WaveformFeatures, wavelet_packet_energy

RATE_HZ = 12000
SHAPE = (2000, 2, 2048)
TSFEL_WINDOWS = 20


def speed(work, windows):
    """Give millions of samples a second, once any compiling is done."""
    work(windows[:1])
    return windows.size / best_of(lambda: work(windows), 5) / 1e6


def tsfel_features(windows):
    import tsfel

    with warnings.catch_warnings(action="ignore"):
        rows = list(windows.reshape(-1, windows.shape[-1]))
        settings = tsfel.get_features_by_domain()
        return tsfel.time_series_features_extractor(settings, rows, fs=RATE_HZ, verbose=0, n_jobs=None)


def main():
    windows, ours = np.random.default_rng(0).normal(size=SHAPE), WaveformFeatures(RATE_HZ, unit="g")
    np.testing.assert_allclose(ours.transform(windows[:9]), peer_features(windows[:9], RATE_HZ, "g"), atol=0.01)
    contests = [
        ("Packet shares", wavelet_packet_energy, "PyWavelets, whole batch", peer_packet_shares, windows),
        (
            "All features",
            ours.transform,
            "NumPy, SciPy and PyWavelets, whole batch",
            lambda x: peer_features(x, RATE_HZ, "g", block_samples=x.size),
            windows,
        ),
        (
            "All features",
            ours.transform,
            "The same, in blocks that fit the cache",
            lambda x: peer_features(x, RATE_HZ, "g"),
            windows,
        ),
    ]
    if find_spec("tsfel"):
        peer = f"TSFEL, its own {tsfel_features(windows[:1]).shape[1]} default features"
        contests.append(("All features", ours.transform, peer, tsfel_features, windows[:TSFEL_WINDOWS]))
    rows = []
    with threadpool_limits(1):
        for work, own, name, peer, share in contests:
            slow, fast = speed(peer, share), speed(own, windows)
            rows.append([work, name, f"{slow:.3g}", f"{fast:.3g}", f"{fast / slow:.1f}x"])
    columns = ["Work", "Peer", "Peer, million samples/s", "wearline, million samples/s", "Ratio"]
    publish("features.md", "features-speed", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
