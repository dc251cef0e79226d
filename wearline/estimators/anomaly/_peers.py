"""The discount of deviations that a machine's peers share at the same time."""

from collections.abc import Container, Hashable
from typing import NamedTuple

import numpy as np

from wearline.arrays import Codes, Floats, Singles
from wearline.estimators.anomaly._statistics import compute_quantile

_MIN_PEERS, _MAX_PEERS = 3, 15
_MAX_GAIN = 1.5
"""Machines respond unequally to a common cause, so up to this multiple of a large shared deviation is discounted."""

type PeerMemory = dict[Hashable, tuple[Floats, Singles]]
"""By machine, the last row of its `Trace`."""


class Trace(NamedTuple):
    """Times, and the ratios of deviation to limit at each. Those of one machine are in order of time."""

    times: Floats
    ratios: Singles


def select_peers(memory: PeerMemory, scored: dict[Hashable, Codes], batch: Trace) -> dict[Hashable, Trace]:
    """Return the traces of the machines that reported last, and keep their last rows in `memory`.

    `scored` has the rows of each machine in `batch`.
    """
    last_times = {name: times[-1] for name, (times, _) in memory.items()}
    last_times |= {name: batch.times[rows[-1]] for name, rows in scored.items() if len(rows)}
    peers = {}
    for name in sorted(last_times, key=lambda name: (-last_times[name], str(name)))[:_MAX_PEERS]:
        rows = scored.get(name, np.empty(0, np.intp))
        times, ratios = memory.get(name, (batch.times[:0], batch.ratios[:0]))
        is_before = times < batch.times[rows].min(initial=np.inf)
        peers[name] = Trace(
            np.concatenate([times[is_before], batch.times[rows]]),
            np.concatenate([ratios[is_before], batch.ratios[rows]]),
        )
    memory.clear()
    memory |= {name: (trace.times[-1:].copy(), trace.ratios[-1:].copy()) for name, trace in peers.items()}
    return peers


def discount_shared(
    rows: Trace, peers: dict[Hashable, Trace], current: Container[Hashable], time_constants: Floats
) -> tuple[Singles, Codes]:
    """Return the ratios of `rows`, moved towards 0 by the median of the peers, and never away from it.

    Also return for each row the residual whose shared ratio is highest, or -1 if that is not over 1.
    """
    if len(peers) < _MIN_PEERS or not len(rows.times):
        return rows.ratios, np.full(len(rows.times), -1)
    unique_times, codes = np.unique(rows.times, return_inverse=True)
    shared = _compute_medians(peers, current, unique_times, time_constants)[codes]
    discounts = shared * (1 + (_MAX_GAIN - 1) * np.minimum(np.abs(shared), 1))
    discounted = rows.ratios - np.clip(rows.ratios, np.minimum(discounts, 0), np.maximum(discounts, 0))
    highest = np.abs(shared).max(axis=1)
    return discounted, np.where(highest.max(axis=1) > 1, highest.argmax(axis=1), -1)


def _compute_medians(
    peers: dict[Hashable, Trace], current: Container[Hashable], times: Floats, time_constants: Floats
) -> Singles:
    """Return the median of the peers' last rows up to `times`, or 0 where too few are recent.

    A row is recent for as long as its slowest moving average remembers. A peer that is not in the `current` batch may
    have been scored past `times` already, and then its remembered row serves.
    """
    nearest_ratios = np.empty((len(peers), len(times), *next(iter(peers.values())).ratios.shape[1:]), np.float32)
    for ratios, (name, peer) in zip(nearest_ratios, peers.items(), strict=True):
        previous = peer.times.searchsorted(times, "right") - 1
        nearest = np.maximum(previous, 0)
        ratios[:] = peer.ratios[nearest]
        max_distances = (time_constants * ~np.isnan(ratios).all(axis=2)).max(axis=1)
        ratios[np.abs(peer.times[nearest] - times) > max_distances] = np.nan
        ratios[(previous < 0) & (name in current)] = np.nan
    has_quorum = np.count_nonzero(~np.isnan(nearest_ratios), axis=0) >= _MIN_PEERS
    return np.where(has_quorum, compute_quantile(nearest_ratios, 0.5), 0).astype(np.float32)
