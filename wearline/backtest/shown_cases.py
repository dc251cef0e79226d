"""Cases as a plant would have seen them at the time.

A stored case starts at its first bad reading, and is revised when a later model or sheet sees the past in another
way. Warning is only what people had, so a shown case opens at the reading that opened it, and is never revised.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from wearline.alarms.episodes import Episode
from wearline.data.cases import Ending
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.messages import format_concerns


@dataclass
class ShownCase:
    """A case by the moments at which it `opened`, rose to `alarm` and came to its `end`. What never was is infinite."""

    asset: str
    opened: float
    concern: str = ""
    alarm: float = math.inf
    end: float = math.inf
    ending: Ending | None = None
    number: int | None = None
    """That of the stored case, once there is one."""

    def lasts_until(self, moment: float) -> bool:
        """Say whether it had not yet ended then. A reading that clears it no longer shows it."""
        return self.end > moment or (self.end == moment and self.ending != "cleared")


@dataclass
class CaseLog:
    """All cases that were shown, in the order in which they were noted."""

    cases: list[ShownCase] = field(default_factory=list)
    open: dict[str, ShownCase] = field(default_factory=dict)

    def record_episodes(
        self, asset: str, episodes: list[Episode], since: float, describe: Callable[[float], tuple[float, str]]
    ) -> None:
        """Record the transitions of `episodes` after the position `since`; earlier ones are history that was revised.

        `describe` returns the moment of the reading at a position, and the message of its violation.
        """
        for episode in episodes:
            for level, position in (("watch", episode.opened), ("alarm", episode.escalated)):
                if position is not None and position > since:
                    moment, message = describe(position)
                    shown = self._show(asset, level, moment)
                    shown.concern = shown.concern or message
            if episode.ending and episode.end is not None and episode.end >= since:
                is_at_reading = episode.ending == "cleared"
                if not is_at_reading or episode.end > since:
                    self.end(asset, describe(episode.end)[0] if is_at_reading else episode.end, episode.ending)

    def agree_with(self, state: FleetState, moment: float) -> None:
        """Take up what the stored cases show now, as when a first model has judged the past, or a repair came late."""
        stored = state.open_cases()
        for asset, shown in list(self.open.items()):
            if asset not in stored or shown.number not in (None, stored[asset].number):
                self.end(asset, moment, _ending(shown, state))
        for asset, case in stored.items():
            shown = self._show(asset, case.level, moment)
            shown.number, shown.concern = case.number, shown.concern or format_concerns(case)[0]

    def end(self, asset: str, moment: float, ending: Ending) -> None:
        """End the asset's case, if it has one open."""
        if case := self.open.pop(asset, None):
            case.end, case.ending = max(moment, case.opened), ending

    def _show(self, asset: str, level: str, moment: float) -> ShownCase:
        if asset not in self.open:
            self.open[asset] = ShownCase(asset, moment)
            self.cases.append(self.open[asset])
        case = self.open[asset]
        if level == "alarm":
            case.alarm = min(case.alarm, moment)
        return case


def _ending(shown: ShownCase, state: FleetState) -> Ending:
    """Find the failure, repair or closing by a person that has ended a case."""
    since = (case for case in state.cases if case.asset == shown.asset and (case.end or 0) >= shown.opened)
    return next((case.ending for case in since if case.ending and case.ending != "cleared"), "cleared")
