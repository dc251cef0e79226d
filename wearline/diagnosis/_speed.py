"""A steady shaft's frequency, from its harmonics in the spectrum and in the envelope."""

from collections.abc import Sequence

import numpy as np

from wearline.diagnosis._families import SLIP
from wearline.diagnosis._lines import Spectra, Values, prominence

STATED_WITHIN = 0.045
"""The share by which a stated speed may be wrong, as a nameplate's is under another load."""
FEWEST_TURNS = 5

_HARMONICS = np.arange(1, 9)[:, None]
_SEEN = 5.0
"""The prominence, summed over the harmonics and beyond that of other speeds, which shows a shaft."""
_OWN_LINE = 2.5
"""The prominence from which the line at the shaft's own frequency places it."""
_SLOWEST_HZ, _FASTEST_HZ = 4.0, 125.0
_COARSE_HZ = 0.6
"""The step between lines from which the mains cannot be told from a shaft."""


def refine(tones: Spectra, envelopes: Spectra | None, stated_hz: float) -> tuple[float | None, float]:
    """Give the frequency near the stated one that has the clearest harmonics, or None, and how clear they are."""
    trials = stated_hz * np.arange(1 - STATED_WITHIN, 1 + STATED_WITHIN, tones.step / stated_hz / 12)
    lines = _harmonics(tones, trials)
    # One high line may be anything, such as a bearing's.
    scores = lines.sum(axis=0) - lines[2:].max(axis=0)
    if envelopes:
        scores += prominence(envelopes.at(_HARMONICS[:3] * trials)).sum(axis=1).max(axis=0)
    clarity = float(scores.max() - np.quantile(scores, 0.1))
    if max(clarity, scores.max() - 2 * _SEEN) < _SEEN:
        return None, clarity
    # A defect's lines can pass for the harmonics of another speed, but not for the shaft's own line.
    if lines[0].max() > _OWN_LINE:
        around = tones.step * (np.rint(trials[lines[0].argmax()] / tones.step) + np.arange(-2, 3))
        centre = np.average(around, weights=tones.at(around).sum(axis=0))
        scores = scores - _SEEN**2 * (abs(trials - centre) > 0.3 * tones.step)
    # High harmonics place it more exactly, but could not have been told from their neighbours.
    trials = trials[scores.argmax()] + tones.step * np.linspace(-0.25, 0.25, 41)
    harmonics = np.arange(1, 21)[:, None] * trials
    scores = sum(prominence(each.at(harmonics)).mean(axis=0).sum(axis=0) for each in (tones, envelopes) if each)
    return float(trials[np.flatnonzero(scores >= np.max(scores) - 1e-6)].mean()), clarity


def estimate(tones: Spectra, defect_orders: Sequence[float]) -> float | None:
    """Give the frequency that best explains the spectrum as a shaft's harmonics, unless another does nearly as well."""
    trials = np.exp(np.arange(np.log(max(_SLOWEST_HZ, FEWEST_TURNS * tones.step)), np.log(_FASTEST_HZ), 4e-4))
    # Its own line must show, or else half of it would do as well.
    trials = trials[prominence(tones.at(trials)).max(axis=0) > 2]
    lines = _harmonics(tones, trials)
    scores = (lines / _HARMONICS).sum(axis=0) * (lines[0] > 2)
    found: dict[float, float] = {}
    while scores.max(initial=0) > max([_SEEN, *found.values()]) / 2:
        best = trials[scores.argmax()]
        found[float(best)], scores = float(scores.max()), scores * (abs(np.log(trials / best)) > STATED_WITHIN)
    # A harmonic of the shaft has harmonics too, and so has a bearing's defect.
    multiples = np.outer([*range(2, 9), *defect_orders], list(found))
    own = sorted((hz for hz in found if abs(multiples / hz - 1).min() > SLIP), key=lambda hz: -found[hz])
    if not own or found[own[0]] < _SEEN or (len(own) > 1 and found[own[1]] > 0.8 * found[own[0]]):
        return None
    return own[0]


def _harmonics(tones: Spectra, trials: Values) -> Values:
    """Give the prominence of each trial's harmonics in its best channel. Lines that may be the mains count half."""
    places = _HARMONICS * trials
    lines = prominence(tones.at(places)).max(axis=0)
    if tones.step >= _COARSE_HZ:
        return np.asarray(lines)
    off_mains = np.minimum(*(abs(places - hz * np.maximum(np.rint(places / hz), 1)) for hz in (50, 60)))
    return np.asarray(lines / (1 + (off_mains < 2 * tones.step + 5e-4 * places)))
