"""What every waveform format is read into, before its channels are chosen."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearline.readers._guards import MAX_COLUMNS, UnreadableError
from wearline.readers._names import canonical

SPECTRUM = "it holds a spectrum, not a waveform; export the time signal"

_RATE = re.compile(r"(?:^|[._])(?:fs|sr|(?:sampl(?:e|ing)|scan)_?(?:rate|freq|frequency))(?:_?\W?([km]?)hz\W?)?$")
_STEP = re.compile(r"(?:^|\.)(?:dt|delta_?t|x?_?increment|sampl(?:e|ing)_?(?:interval|period))(?:_\W?(\w?)s\W?)?$")
_PREFIXES = {"m": 1e-3, "u": 1e-6, "μ": 1e-6, "n": 1e-9}
_BOUND = re.compile(r"(?:^|[\W_])(?:max|maximum|minimum|limit|alarm|trip)(?:$|[\W_])|^min_")
_SPEED = re.compile(r"rpm\W?$")


class Step(NamedTuple):
    """The time between two samples, and by how much its rounding may be off."""

    seconds: float
    error: float

    def allows(self, rate_hz: float) -> bool:
        return abs(1 / rate_hz - self.seconds) <= self.error

    @property
    def rate_hz(self) -> float:
        """The likeliest rate that it allows: 0.000488 s, give or take 5e-7, is 2048 Hz and not 2050."""
        rounded = [float(f"{1 / self.seconds:.{digits}e}") for digits in range(12)]
        by_halving = [2.0 ** round(-math.log2(self.seconds * tens)) * tens for tens in (1, 10, 100, 1000)]
        return next(filter(self.allows, [*rounded[:2], *by_halving, *rounded[2:]]), 1 / self.seconds)


@dataclass
class Trace:
    """One run of numbers: a channel, or a time axis."""

    name: str
    """As written; empty if there is none."""
    values: NDArray[Any]
    unit: str = ""
    step: Step | None = None
    start_s: float | None = None
    problem: str = ""
    """Why it cannot be used, which matters only if it is chosen."""

    @property
    def rate_hz(self) -> float | None:
        return self.step.rate_hz if self.step else None


@dataclass
class RawRecording:
    """The traces of a file, and what it says of them all."""

    traces: list[Trace] = field(default_factory=list)
    rate_hz: float | None = None
    speed_rpm: float | None = None
    time: float | str | None = None
    """Seconds since 1970 UTC, or the text of a time, which may be local."""
    bad_cells: int = 0
    time_unit: str = ""
    """That of its time column, where a note states it."""
    time_unit_is_inferred: bool = False

    def note(self, name: str, value: float) -> bool:
        """Take a named number as the rate or the speed, if its name says so."""
        name = canonical(name)
        if _BOUND.search(name):
            return False
        if (rate := _RATE.search(name)) and 0 < value < np.inf:
            self.rate_hz = float(value) * {"k": 1e3, "m": 1e6}.get(rate[1], 1)
        elif (step := _STEP.search(name)) and 0 < value < np.inf:
            seconds = value * _PREFIXES.get(step[1], 1)
            self.rate_hz = Step(seconds, seconds * 1e-7).rate_hz
        elif _SPEED.search(name) and 0 <= value < np.inf:
            self.speed_rpm = float(value)
        else:
            return False
        return True

    def add(self, name: str, array: NDArray[Any]) -> None:
        """Add a variable: a number is a fact, a vector a trace, and a matrix several along its length."""
        if array.dtype.names:
            for part in array.dtype.names:
                self.add(f"{name}.{part}".lstrip("."), array[part])
        elif array.dtype.kind in "iufc" and array.size == 1:
            self.note(name, float(array.real.flat[0]))
        elif array.dtype.kind in "iufc" and array.size:
            self.traces += _traces(name, np.squeeze(array))


def _traces(name: str, array: NDArray[Any]) -> Iterator[Trace]:
    if array.ndim == 1:
        yield Trace(name, array)
    elif array.ndim == 2 and min(array.shape) <= MAX_COLUMNS:
        for n, values in enumerate(array.T if array.shape[0] >= array.shape[1] else array, 1):
            yield Trace(name and f"{name}_{n}", values)
    elif not name:
        raise UnreadableError(f"its array has the shape {array.shape}; save one recording, as samples by channels")
