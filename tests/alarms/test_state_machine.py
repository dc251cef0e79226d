"""The alarm state machine, against a direct count and against the same history at other sampling intervals."""

from itertools import pairwise

import numpy as np
import pytest
from pydantic import ValidationError

from wearline.alarms.episodes import AssetAlarms
from wearline.alarms.persistence import DEFAULT, LIMIT, compute_running_steps, get_persistence
from wearline.alarms.state_machine import AlarmLevel, AlarmState, Samples, update_alarm_state
from wearline.data.indicators import Status
from wearline.settings.monitoring import Cases

MINUTE = 60
HOUR = 3600
DAY = 86_400


def make_samples(times, statuses):
    times = np.asarray(times, float)
    steps = compute_running_steps(times, np.ones(len(times), bool))
    return Samples(times, np.append(0, steps.cumsum()), np.asarray(statuses))


def find_episodes(times, is_abnormal, persistence=DEFAULT, status=Status.WATCH):
    alarms = AssetAlarms()
    alarms.update({"signal": (make_samples(times, np.where(is_abnormal, status, Status.NORMAL)), persistence)})
    return alarms.episodes


def count_directly(statuses, open_after, clear_after):
    """Return the level after each status by "n of the last 2n - 1", with no weights."""
    levels = []
    level = AlarmLevel.NORMAL
    history = []
    for status in statuses:
        history.append(status)
        window = history[-(2 * open_after - 1) :]
        if history[-clear_after:] == [Status.NORMAL] * clear_after:
            level = AlarmLevel.NORMAL
            history = [Status.NORMAL] * max(clear_after, 2 * open_after)
        for candidate in (AlarmLevel.WATCH, AlarmLevel.ALARM):
            is_persistent = status >= candidate and sum(earlier >= candidate for earlier in window) >= open_after
            if is_persistent or status == Status.OVER_LIMIT:
                level = max(level, candidate)
        levels.append(level)
    return levels


@pytest.mark.parametrize(("open_after", "clear_after"), [(1, 1), (2, 3), (3, 5), (5, 2)])
def test_explicit_counts_ignore_time(open_after, clear_after):
    random = np.random.default_rng(open_after)
    statuses = random.choice(5, 2000, p=[0.6, 0.05, 0.15, 0.19, 0.01])
    samples = make_samples(random.exponential(5, 2000).cumsum(), statuses)
    persistence = get_persistence(Cases(open_after=open_after, clear_after=clear_after), dated=True)
    levels = [AlarmLevel.NORMAL, *count_directly(statuses.tolist(), open_after, clear_after)]
    expected = [
        (time, after)
        for time, (before, after) in zip(samples.positions, pairwise(levels), strict=True)
        if before != after
    ]
    assert len(expected) > 10
    assert update_alarm_state(AlarmState(), samples, persistence)[1] == expected


@pytest.mark.parametrize("seed", range(8))
def test_batches_give_the_same_states_and_episodes(seed):
    random = np.random.default_rng(seed)
    times = random.choice([1, MINUTE, 10 * MINUTE, HOUR], 3000, p=[0.3, 0.4, 0.25, 0.05]).cumsum()
    inputs = {
        key: make_samples(
            times,
            np.repeat(
                random.choice(range(-1, 5), 3000, p=[0.1, 0.7, 0.02, 0.1, 0.075, 0.005]), random.integers(1, 20, 3000)
            )[:3000],
        )
        for key in "ab"
    }
    whole = AssetAlarms()
    whole.update({key: (samples, DEFAULT) for key, samples in inputs.items()})
    batched = AssetAlarms()
    for rows in np.split(np.arange(3000), np.unique(random.integers(1, 3000, 200))):
        batched.update({key: (samples.select(rows), DEFAULT) for key, samples in inputs.items()})
    assert len(whole.episodes) > 1
    assert batched == whole


@pytest.mark.parametrize("interval", [1, 10, MINUTE])
@pytest.mark.parametrize(
    ("status", "persistence", "count"), [(Status.ALARM, DEFAULT, 0), (Status.OVER_LIMIT, LIMIT, 1)]
)
def test_hourly_excursion_gives_the_same_cases_at_any_interval(interval, status, persistence, count):
    times = np.arange(0, 2 * DAY, interval)
    assert len(find_episodes(times, times % HOUR >= 57 * MINUTE, persistence, status)) == count


@pytest.mark.parametrize("interval", [1, MINUTE, 10 * MINUTE])
def test_lasting_shift_opens_after_one_hour_and_clears_after_five(interval):
    times = np.arange(0, 3 * DAY, interval)
    (episode,) = find_episodes(times, (times > DAY) & (times <= 2 * DAY))
    assert episode.start == DAY + interval
    assert episode.opened == DAY + HOUR
    assert episode.end == 2 * DAY + 5 * HOUR


@pytest.mark.parametrize("interval", [1, MINUTE, 10 * MINUTE])
def test_false_alarm_rate_of_two_percent_does_not_prevent_clearing(interval):
    times = np.arange(0, 3 * DAY, interval)
    is_outlier = np.random.default_rng(0).random(len(times)) < 0.02
    (episode,) = find_episodes(times, is_outlier & (times > DAY) | (times > DAY) & (times <= 2 * DAY))
    assert episode.end == pytest.approx(2 * DAY + 5 * HOUR, abs=HOUR)


def test_monthly_readings_need_three():
    times = 30 * DAY * np.arange(12)
    (episode,) = find_episodes(times, times >= times[5])
    assert episode.opened == times[7]


def test_duration_scales_down_to_a_short_test_run():
    times = np.arange(20 * MINUTE)
    (episode,) = find_episodes(times, times > 10 * MINUTE)
    # The integral of dt / (t / 10) from 600 s reaches 1 at 600 exp(0.1).
    assert episode.opened == pytest.approx(600 * np.exp(0.1), abs=1)


@pytest.mark.parametrize("onset", [0, DAY])
def test_explicit_durations(onset):
    times = np.arange(0, 3 * DAY, MINUTE)
    persistence = get_persistence(Cases(open_after="6h", clear_after="30min"), dated=True)
    (episode,) = find_episodes(times, (times > onset) & (times <= 2 * DAY), persistence)
    assert episode.opened == onset + 6 * HOUR
    assert episode.end == 2 * DAY + 30 * MINUTE


def test_gap_counts_as_one_reading():
    times = np.concatenate([np.arange(0, DAY, MINUTE), 9 * DAY + np.arange(0, HOUR, MINUTE)])
    assert find_episodes(times, (times >= 9 * DAY) & (times < 9 * DAY + 5 * MINUTE)) == []


def test_stop_adds_no_running_time():
    steps = compute_running_steps(np.array([0.0, 60, 4000, 4060]), np.array([True, False, True, True]))
    assert steps.tolist() == [60_000, 0, 60_000]


@pytest.mark.parametrize("value", ["soon", "0h", "6 hours ago", 0, 101, 2.5])
def test_invalid_open_after_is_rejected(value):
    with pytest.raises(ValidationError, match=f"got {value!r}"):
        Cases(open_after=value)
