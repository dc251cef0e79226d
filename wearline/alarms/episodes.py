"""An asset's episodes: the periods in which any alarm of any of its series is active."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from wearline.alarms.persistence import Persistence
from wearline.alarms.state_machine import AlarmLevel, AlarmState, Samples, Transition, find_onsets, update_alarm_state
from wearline.data.cases import Case, Ending, Level
from wearline.data.indicators import Status
from wearline.data.lives import Boundary


class ResetEvent(NamedTuple):
    """A failure, a repair or a user's closing of a case. Samples up to its position count only before it."""

    position: float
    ending: Ending

    @classmethod
    def from_boundary(cls, boundary: Boundary) -> Self:
        return cls(boundary.last_before, "failed" if boundary.event == "failure" else "repaired")


@dataclass
class Episode:
    """One period of active alarms.

    Attributes
    ----------
    start, last_bad, last_over_limit
        The positions of its first and last abnormal samples, and of the last that was over an alarm limit.
    opened, escalated, end
        The positions of the transitions that opened it, raised it to alarm and ended it.
    """

    start: float
    opened: float
    last_bad: float
    escalated: float | None = None
    last_over_limit: float | None = None
    end: float | None = None
    ending: Ending | None = None

    @classmethod
    def from_case(cls, case: Case) -> Self:
        """Return the episode of an open case, whose transitions all precede any new sample."""
        escalated = case.start if case.level == "alarm" else None
        return cls(case.start, case.start, case.last_bad, escalated, case.last_over_limit)

    @property
    def level(self) -> Level:
        return "watch" if self.escalated is None else "alarm"


@dataclass
class AssetAlarms[Key: Hashable]:
    """Runs one state machine for each key, and combines their transitions.

    Attributes
    ----------
    episodes
        In order. Only the last can be open.
    recoveries
        The positions at which every state had returned to normal.
    """

    states: dict[Key, AlarmState] = field(default_factory=dict)
    episodes: list[Episode] = field(default_factory=list)
    recoveries: list[float] = field(default_factory=list)

    def update(self, inputs: Mapping[Key, tuple[Samples, Persistence]], resets: Sequence[ResetEvent] = ()) -> None:
        """Process each key's samples, and `resets`, in order of position."""
        start = -math.inf
        for reset in resets:
            self._process_period(inputs, start, reset.position)
            self._reset_states(reset)
            start = reset.position
        self._process_period(inputs, start, math.inf)

        for episode in self.episodes:
            for samples, _ in inputs.values():
                _extend_episode(episode, samples)

    def _process_period(self, inputs: Mapping[Key, tuple[Samples, Persistence]], start: float, end: float) -> None:
        periods = {}
        changes: list[tuple[Transition, Key]] = []
        levels = {key: state.level for key, state in self.states.items()}
        for key, (samples, persistence) in inputs.items():
            period = samples.select(slice(*samples.positions.searchsorted([start, end], "right")))
            if (period.statuses != Status.UNKNOWN).any():
                periods[key] = self.states.get(key, AlarmState()), period, persistence
                self.states[key], transitions = update_alarm_state(*periods[key])
                changes += [(transition, key) for transition in transitions]

        episode_count = len(self.episodes)
        # At one position, rises go first, so that one alarm can take over from another.
        for transition, key in sorted(changes, key=lambda change: (change[0].position, -change[0].level)):
            levels[key] = transition.level
            self._apply_transition(transition.position, max(levels.values()))

        if new_episodes := self.episodes[episode_count:]:  # Each starts at the earliest evidence of any indicator.
            openings = np.array([episode.opened for episode in new_episodes])
            onsets = np.min([openings, *(find_onsets(*period, openings) for period in periods.values())], axis=0)
            for episode, onset in zip(new_episodes, onsets.tolist(), strict=True):
                episode.start = onset

    def _apply_transition(self, position: float, asset_level: AlarmLevel) -> None:
        if asset_level < AlarmLevel.WATCH:
            self._end_episode(position, "cleared")
        elif not self.episodes or self.episodes[-1].ending:
            self.episodes.append(Episode(start=position, opened=position, last_bad=position))
        if asset_level == AlarmLevel.ALARM and self.episodes[-1].escalated is None:
            self.episodes[-1].escalated = position
        if asset_level == AlarmLevel.NORMAL:
            self.recoveries.append(position)

    def _reset_states(self, reset: ResetEvent) -> None:
        """Discard all evidence. After a closing, the active alarms, or else all, wait for normal samples."""
        self._end_episode(reset.position, reset.ending)
        active = {key for key, state in self.states.items() if state.level} or set(self.states)
        for key, state in self.states.items():
            is_recovering = reset.ending == "closed" and key in active
            self.states[key] = AlarmState(AlarmLevel.RECOVERING if is_recovering else AlarmLevel.NORMAL, state.clock_ms)

    def _end_episode(self, position: float, ending: Ending) -> None:
        if self.episodes and not self.episodes[-1].ending:
            self.episodes[-1].end = position
            self.episodes[-1].ending = ending


def _extend_episode(episode: Episode, samples: Samples) -> None:
    """Advance `last_bad` and `last_over_limit` to the latest such samples within the episode."""
    first = samples.positions.searchsorted(episode.opened)
    last = None if episode.end is None else samples.positions.searchsorted(episode.end, "right")
    positions, _, statuses = samples.select(slice(first, last))
    episode.last_bad = float(positions[statuses >= Status.WATCH].max(initial=episode.last_bad))
    if len(over_limit := positions[statuses == Status.OVER_LIMIT]):
        episode.last_over_limit = float(np.nanmax(np.array([over_limit[-1], episode.last_over_limit], float)))
