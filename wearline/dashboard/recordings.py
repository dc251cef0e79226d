"""Stored recordings read again from the inbox, and their spectra at the size that a chart can show."""

import math
from typing import Any

import numpy as np
from fastapi import HTTPException

from wearline import features
from wearline.arrays import Floats
from wearline.data.sheets import facts_of, load_records
from wearline.data.workspace import Fleet
from wearline.ingest.batch import SourceFile
from wearline.ingest.recordings import Recording, read_recording
from wearline.settings.fleet import WaveformSettings

Curve = dict[str, list[float]]

_MOST_POINTS = 2048
_MOST_SAMPLES = 2**18
VELOCITY_TOP_HZ = 1000


def read_stored(fleet: Fleet, file: str) -> Recording:
    """Read a recording with today's facts. Raises `Missing` if it has left the inbox."""
    if not isinstance(fleet.settings, WaveformSettings):
        raise HTTPException(404, "There is no such recording.")
    source = SourceFile(
        file, facts_of(fleet, load_records(fleet), file), fleet.store.get(fleet.source.inbox + file), ""
    )
    return read_recording(fleet.settings, source)


def curves(
    recording: Recording, channel: str, unit: str | None, band_hz: Any, envelope_top_hz: float
) -> dict[str, Curve]:
    """Give a channel's waveform, spectrum and envelope spectrum and, with a unit, its RMS velocity spectrum."""
    rate = recording.sample_rate_hz
    signal = recording.waveform.signals[recording.waveform.channels.index(channel), :_MOST_SAMPLES].astype(float)
    (hz, amplitudes), (rates, depths) = (
        features.spectrum(signal, rate),
        features.envelope_spectrum(signal, rate, band_hz),
    )
    found = {
        "waveform": peaks(np.arange(len(signal)) / rate, signal - signal.mean()),
        "spectrum": peaks(hz, amplitudes),
        "envelope": peaks(rates[rates <= envelope_top_hz], depths[rates <= envelope_top_hz]),
    }
    if unit:
        # Integration turns the noise under the slowest line of interest into a high, false peak.
        low = (hz >= min((recording.speed_rpm or math.inf) / 60 / 3, 10)) & (hz <= VELOCITY_TOP_HZ)
        found["velocity"] = peaks(hz[low], features.as_velocity(hz[low], amplitudes[low], unit) / math.sqrt(2))
    return found


def peaks(x: Floats, y: Floats, most: int = _MOST_POINTS) -> Curve:
    """Keep the largest value of each stretch, at its own place, so that no line or impact is lost."""
    width = math.ceil(len(y) / most)
    stretches = np.pad(np.abs(y), (0, -len(y) % width)).reshape(-1, width)
    kept = stretches.argmax(axis=1) + width * np.arange(len(stretches))
    return {"x": x[kept].round(6).tolist(), "y": [float(f"{value:.4g}") for value in y[kept].tolist()]}
