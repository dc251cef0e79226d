"""The order in which an asset's readings are followed, whatever their clock says.

A reading's *position* is its time, if that can be trusted. One whose time is missing, lies in the future or comes
from a clock that was reset is placed directly after all that was known of the asset when it arrived. An asset with no
trusted time at all goes by the numbers of `wearline.data.order`. So no time stamp can hide a reading, or the
readings after it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.indicators import Reason
from wearline.data.lives import MAX_GAP_SECONDS
from wearline.data.order import reading_numbers

RESET_BEFORE = 978_307_200.0
"""The start of 2001. Clocks that lose their time start again in 1970, 1980 or 2000."""
_FUTURE = SECONDS_A_DAY  # more than a wrong time zone can explain
_CLOCK_TOLERANCE_SECONDS = 600
_MOST_ROWS = 2**30
_LEAST_STEP = 1e-6


def arrival_order(rows: pd.DataFrame) -> pd.Series:
    """Number readings by their file's arrival and their row in it."""
    return rows["arrival"] + rows["row"] / _MOST_ROWS


def untimed_positions(rows: pd.DataFrame, kind: str) -> Floats:
    """Number each asset's readings. Rows of a table that name no asset go by their arrival."""
    numbers = reading_numbers(rows, kind)
    return np.where(np.isnan(numbers), arrival_order(rows), numbers)


def place(rows: pd.DataFrame, repairs: Mapping[str, Sequence[float]], *, kind: str, dated: bool) -> pd.DataFrame:
    """Give readings a `position`, say whether their asset is `timed` and what their `clock_fault` is, and sort them.

    `rows` are in order of asset and time, and say when each was `received`. `repairs` has each asset's in order.
    """
    times, arrivals = rows["time"].to_numpy(), arrival_order(rows).to_numpy()
    received = rows["received"].to_numpy()
    problems = np.where(np.isnan(times), Reason.NO_TIMESTAMP, "").astype(object)
    is_ahead = dated & (times > received + _CLOCK_TOLERANCE_SECONDS)
    doubtful = np.isnan(times) | is_ahead
    if dated:
        problems[times > received + _FUTURE] = Reason.FUTURE_TIMESTAMP
        doubtful |= (problems != "") | (rows.groupby("asset")["time"].diff() > MAX_GAP_SECONDS).to_numpy()

    positions, timed = times.copy(), np.ones(len(rows), dtype=bool)
    for asset, own in rows.groupby("asset").indices.items() if doubtful.any() else ():
        if not doubtful[own].any():
            continue
        if dated:
            entries = rows["arrival"].to_numpy()[own]
            problems[own[_find_overtaken(times[own], is_ahead[own], entries, received[own])]] = Reason.FUTURE_TIMESTAMP
            valid = own[problems[own] == ""]
            problems[valid[_after_reset(times[valid], arrivals[valid])]] = Reason.CLOCK_RESET
        trusted = problems[own] == ""
        if trusted.any():
            known = _last_repair(repairs.get(asset, []), received[own]) if dated else np.full(len(own), -np.inf)
            positions[own] = _among_trusted(times[own], trusted, arrivals[own], known)
        else:
            timed[own] = False
            problems[own[np.isnan(times[own])]] = ""  # Times are optional for an asset that never has one.
    if not timed.all():
        positions[~timed] = untimed_positions(rows[~timed], kind)
    rows = rows.assign(
        position=positions, timed=timed, clock_fault=pd.Series(problems, rows.index, object).mask(problems == "")
    )
    return rows.sort_values(["asset", "position"], ignore_index=True) if doubtful.any() else rows


def _find_overtaken(times: Floats, is_ahead: Mask, entries: Codes, received: Floats) -> Mask:
    """Mark the readings that were still in the future when the next file with a correct clock arrived.

    A clock that is always a few hours ahead has only a wrong time zone, and its readings keep their order.
    """
    is_punctual = ~is_ahead & ~np.isnan(times)
    punctual_entries, first_indices = np.unique(entries[is_punctual], return_index=True)
    next_received = np.append(received[is_punctual][first_indices], np.inf)[
        punctual_entries.searchsorted(entries, "right")
    ]
    return np.asarray(is_ahead & (times > next_received + _CLOCK_TOLERANCE_SECONDS))


def _after_reset(times: Floats, arrivals: Floats) -> Mask:
    """Mark the readings, in order of time, that came from a clock which had jumped back by over a year.

    Such a stretch of times came wholly after a later stretch had begun. Before 2001, each reading is judged alone.
    """
    stretch = np.cumsum(np.diff(times, prepend=times[:1]) > MAX_GAP_SECONDS)
    first_arrival = pd.Series(arrivals).groupby(stretch).min()
    later_began = first_arrival[::-1].cummin()[::-1].shift(-1, fill_value=np.inf).to_numpy()[stretch]
    return np.asarray(np.where(times < RESET_BEFORE, arrivals, first_arrival.to_numpy()[stretch]) > later_began)


def _last_repair(repairs: Sequence[float], received: Floats) -> Floats:
    """Give the time of the last repair before each reading was received."""
    return np.asarray(np.array([-np.inf, *repairs])[np.searchsorted(repairs, received)])


def _among_trusted(times: Floats, trusted: Mask, arrivals: Floats, known: Floats) -> Floats:
    """Place the untrusted readings, a tiny step apart, after the latest time that was known when they arrived."""
    order = np.argsort(arrivals, kind="stable")
    latest = np.maximum.accumulate(np.where(trusted, times, -np.inf)[order])
    untrusted = order[~trusted[order]]
    after = np.maximum(latest[~trusted[order]], known[untrusted])
    steps = pd.Series(after).groupby(after).cumcount().to_numpy() + 1
    # Those that arrived before anything was known go before the first trusted reading.
    first = np.isinf(after)
    after[first], steps[first] = times[trusted].min(), steps[first] - first.sum() - 1
    positions = times.copy()
    positions[untrusted] = after + steps * np.maximum(np.spacing(np.abs(after)), _LEAST_STEP)
    return positions
