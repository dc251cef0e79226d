import numpy as np
import pytest

from wearline.data.indicators import Reason
from wearline.monitoring.signal_health import SignalHistory

HOUR_MS = 3_600_000


def list_faults(values, batch_size=10):
    """Return the fault after each batch of hourly values."""
    history = SignalHistory()
    faults = []
    for start in range(0, len(values), batch_size):
        batch = values[start : start + batch_size]
        clock_ms = HOUR_MS * (start + np.arange(len(batch)))
        history = history.add_presence(np.ones(len(batch), bool)).add_values(batch, clock_ms)
        faults.append(history.get_fault(is_in_newest_file=True, clock_ms=int(clock_ms[-1])))
    return faults


def test_third_freeze_is_still_found():
    values = np.random.default_rng(0).normal(size=(3, 140))
    values[:, 100:] = 0.5
    assert list_faults(values.ravel())[13::14] == [Reason.FROZEN] * 3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["setpoint", "coarse"])
def test_signals_that_are_often_constant_are_not_frozen(kind, seed):
    random = np.random.default_rng(seed)
    if kind == "setpoint":
        values = (random.random(5000) < 0.01).cumsum().astype(float)
    else:
        values = np.round(np.sin(np.arange(5000) * 2 * np.pi / 24) + random.normal(0, 0.05, 5000).cumsum())
    assert set(list_faults(values)) == {None}


def test_history_is_independent_of_the_batch_size():
    random = np.random.default_rng(0)
    values = np.where(random.random(500) < 0.3, np.nan, random.integers(3, size=500))
    histories = set()
    for batch_count in (1, 7, 500):
        history = SignalHistory()
        for rows in np.array_split(np.arange(500), batch_count):
            is_present = ~np.isnan(values[rows])
            history = history.add_presence(is_present).add_values(values[rows][is_present], rows[is_present])
        histories.add(history)
    assert len(histories) == 1
