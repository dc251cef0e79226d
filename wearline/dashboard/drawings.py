"""Line charts as the coordinates of an SVG drawing, for files that must print and run no script."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 760, 150
LEFT, RIGHT, TOP, BOTTOM = 46, WIDTH - 14, 18, HEIGHT - 22
_MAX_LOG_TICKS = 6

Values = Sequence[float | None]


@dataclass(frozen=True)
class Drawing:
    """A chart's title, the points of its lines by name, and its ticks, levels and marks as (place, label)."""

    title: str
    lines: dict[str, str]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    levels: list[tuple[float, str]]
    marks: list[tuple[float, str]]


def draw(
    title: str,
    curves: Mapping[str, tuple[Values, Values]],
    *,
    levels: Mapping[str, float | None],
    marks: Sequence[tuple[float, str]] = (),
    x_label: Callable[[float], str] = "{:,.10g}".format,
    log_scale: bool = False,
) -> Drawing | None:
    """Draw curves of (x, y) with horizontal `levels` and vertical `marks`, or return None if they have no value.

    The y axis starts at zero or, with `log_scale`, at a power of ten.
    """
    arrays = {name: np.array(curve, float) for name, curve in curves.items()}
    arrays = {name: xy[:, np.isfinite(xy).all(axis=0) & ((xy[1] > 0) | (not log_scale))] for name, xy in arrays.items()}
    everything = np.hstack([np.empty((2, 0)), *arrays.values()])
    if not everything.size:
        return None
    first, last = everything[0].min(), everything[0].max()
    shown = {name: level for name, level in levels.items() if level is not None}
    highest = 1.05 * max([everything[1].max(), *shown.values()]) or 1.0
    y_ticks = _round_values(0, highest, 3)
    if log_scale:
        exponents = range(
            math.floor(math.log10(min([everything[1].min(), *shown.values()]))), math.ceil(math.log10(highest))
        )
        y_ticks = [10.0**exponent for exponent in exponents[:: len(exponents) // _MAX_LOG_TICKS + 1]]

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * ((x - first) / (last - first) if last > first else 0.5), 1)

    def up(y: float) -> float:
        fraction = math.log(y / y_ticks[0], highest / y_ticks[0]) if log_scale else y / highest
        return round(BOTTOM - (BOTTOM - TOP) * fraction, 1)

    return Drawing(
        title,
        {name: " ".join(f"{across(x)},{up(y)}" for x, y in each.T) for name, each in arrays.items() if each.size},
        [(across(x), x_label(x)) for x in _round_values(first, last, 5)],
        [(up(y), f"{y:,.6g}") for y in y_ticks],
        [(up(level), name) for name, level in shown.items()],
        [(across(x), name) for x, name in marks if first <= x <= last],
    )


def _round_values(low: float, high: float, about: int) -> list[float]:
    if high <= low:
        return [low]
    power = 10 ** math.floor(math.log10((high - low) / about))
    step = min((power * factor for factor in (1, 2, 5, 10)), key=lambda step: abs((high - low) / step - about))
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
