"""Features of vibration waveforms, and the signal processing around them."""

from typing import TYPE_CHECKING

from wearline.features._bearings import DEFECTS, defect_orders, evidence_columns
from wearline.features._recordings import SLOW_RPM, cut_windows, resample
from wearline.features._sensors import sensor_faults
from wearline.importing import lazy_exports

if TYPE_CHECKING:
    from wearline.features._packets import wavelet_packet_energy
    from wearline.features._spectra import as_velocity, envelope_spectrum, spectrum, velocity_rms_mm_s
    from wearline.features._transformer import WaveformFeatures
    from wearline.features._windows import named_features

VERSION = 1
"""Raised by a release that changes the value of any feature."""

__all__ = [
    "DEFECTS",
    "SLOW_RPM",
    "VERSION",
    "WaveformFeatures",
    "as_velocity",
    "cut_windows",
    "defect_orders",
    "envelope_spectrum",
    "evidence_columns",
    "named_features",
    "resample",
    "sensor_faults",
    "spectrum",
    "velocity_rms_mm_s",
    "wavelet_packet_energy",
]

# These need Numba, SciPy or scikit-learn, which a run with nothing new to read should not wait for.
_ON_FIRST_USE = {
    "WaveformFeatures": "_transformer",
    "as_velocity": "_spectra",
    "envelope_spectrum": "_spectra",
    "named_features": "_windows",
    "spectrum": "_spectra",
    "velocity_rms_mm_s": "_spectra",
    "wavelet_packet_energy": "_packets",
}

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _ON_FIRST_USE)
