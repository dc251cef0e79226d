"""Keeping an asset's cases in step with its episodes.

The episodes are derived, and a case adds a number and a history to one. When a replay changes the episodes, each case
is matched to its episode again, so a mistake that is made and undone leaves the cases as they were.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wearline.alarms.episodes import Episode, ResetEvent
from wearline.arrays import Codes
from wearline.data.cases import Case
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.data.machines import Parts
from wearline.data.people import PIPELINE
from wearline.data.points import find_point
from wearline.monitoring.evaluation import Evaluation
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.indicators import find_damage
from wearline.monitoring.messages import format_violation

_PASSING_WATCHES_KEPT = 5
_NOTES = {
    "cleared": "Readings are back inside their limits.",
    "repaired": "A later repair is on record.",
    "failed": "The events sheet has a failure.",
}


class CaseDetails(NamedTuple):
    """The violations of one reading, its measurement point, and its diagnosis."""

    violations: list[IndicatorRow]
    point: str
    diagnosis: list[dict[str, Any]]


def describe_episode(
    evaluation: Evaluation, indices: Codes, parts: Sequence[Parts], episode: Episode
) -> CaseDetails | None:
    """Describe the episode's last reading that is as severe as the episode, if that is among `indices`."""
    positions = evaluation.get_column("position")[indices]
    inside = indices[positions.searchsorted(episode.opened) : positions.searchsorted(episode.last_bad, "right")]
    severe = inside[evaluation.statuses[inside] >= (Status.ALARM if episode.level == "alarm" else Status.WATCH)]
    if not len(severe):
        return None
    reading = evaluation.get_reading(severe[-1])
    violations = evaluation.get_violations(severe[-1])
    findings = json.loads(reading["findings"] or "[]")
    has_risen = (reading["rms_ratio"] or 0) > 2
    risen_point = find_point(reading["rms_channel"], [part.point for part in parts[1:]]) if has_risen else ""
    points = reading["point"], *(finding["point"] for finding in findings), risen_point, reading["velocity_point"]
    if violations[0].reason == Reason.DIAGNOSIS:  # The finding that raised the violation comes first.
        findings.sort(key=lambda finding: finding != find_damage(reading["findings"]))
    return CaseDetails(violations, next(filter(None, points), ""), findings)


class CaseTracker:
    """Changes the cases of one asset. `returned` lists those that need a person's attention again."""

    def __init__(self, state: FleetState, asset: str, cases: list[Case], now: float) -> None:
        self.state, self.asset, self.cases, self.now = state, asset, cases, now
        self.returned: list[Case] = []

    def follow(
        self, episodes: list[Episode], describe: Callable[[Episode], CaseDetails | None], *, whole: bool
    ) -> None:
        """Give each episode its case. If these are the asset's `whole` episodes, withdraw the cases that have none.

        `describe` says what is wrong in an episode, or gives None if no new reading changes that.
        """
        episodes = [episode for episode in episodes if not self._was_closed(episode)]
        candidates = [case for case in self.cases if case.ending != "closed" and (whole or not case.ending)]
        matched = _match(episodes, candidates)
        passing = [episode for episode in episodes if _is_passing_watch(episode)]
        too_old = {episode.start for episode in passing[:-_PASSING_WATCHES_KEPT]}
        for episode, case in zip(episodes, matched, strict=True):
            if case or episode.start not in too_old:
                details = describe(episode)
                self._update(case or self._open(episode, details.violations if details else []), episode, details)
        numbers = {case.number for case in matched if case}
        for case in candidates:
            if case.number not in numbers:
                self._withdraw(case)
        self._drop_old_watches()

    def note_recoveries(self, recoveries: list[float], repairs: list[ResetEvent], *, whole: bool) -> None:
        """Record for each closed case when its machine was repaired, or its readings became clear."""
        for case in self.cases:
            if case.ending == "closed" and case.end is not None and (whole or case.recovered is None):
                repaired = [max(stop.position, case.end) for stop in repairs if stop.position >= case.start]
                clear = [position for position in recoveries if position > case.end]
                case.recovered = min([*repaired, *clear], default=None)

    def _was_closed(self, episode: Episode) -> bool:
        """Say whether a person has dealt with these readings. A closed case stays as that person saw it."""
        timed = self.asset in self.state.assets and self.state.assets[self.asset].timed
        closed = (case for case in self.cases if case.ending == "closed" and case.timed == timed)
        return episode.ending == "closed" or any(_overlap(episode, case) for case in closed)

    def _open(self, episode: Episode, violations: list[IndicatorRow]) -> Case:
        self.state.opened += 1
        case = Case(
            number=self.state.opened,
            asset=self.asset,
            level=episode.level,
            violations=violations,
            opened=self.now,
            timed=self.state.assets[self.asset].timed,
            start=episode.start,
            last_bad=episode.last_bad,
            anchor=episode.last_bad,
            last_over_limit=episode.last_over_limit,
        )
        case.record(self.now, PIPELINE, "opened", format_violation(violations[0]))
        self.cases.append(case)
        return case

    def _update(self, case: Case, episode: Episode, details: CaseDetails | None) -> None:
        if case.finding and not case.finding_span:
            case.finding_span = case.start, case.last_bad
        if details:
            case.violations, case.point, case.diagnosis = details
        if case.ending and not episode.ending:
            case.record(self.now, PIPELINE, "reopened", "A correction has brought it back.")
        if (case.level, episode.level) == ("watch", "alarm"):
            self._return(case, "raised to alarm")
        elif not episode.ending and self._passes_limit_unseen(case, episode):
            self._return(case, "passed a vibration limit")
            self.returned.append(case)
        if episode.ending and (case.withdrawn or case.ending != episode.ending):
            case.record(self.now, PIPELINE, episode.ending, _NOTES[episode.ending])
        case.start, case.last_bad, case.last_over_limit = episode.start, episode.last_bad, episode.last_over_limit
        case.level, case.end, case.ending = episode.level, episode.end, episode.ending
        case.timed, case.withdrawn = self.state.assets[self.asset].timed, False

    def _passes_limit_unseen(self, case: Case, episode: Episode) -> bool:
        """Say whether a new reading is over the limit while the case is shelved, or is the first that is."""
        if episode.last_over_limit is None:
            return False
        is_new, is_shelved = episode.last_over_limit > case.last_bad, case.status(self.now) == "shelved"
        if case.last_over_limit is None:
            return is_new or is_shelved
        return is_new and is_shelved

    def _return(self, case: Case, action: str) -> None:
        """Make a case new again, since it is worse than what was acknowledged or shelved."""
        case.acknowledged_by = case.shelved_until = None
        case.record(self.now, PIPELINE, action, format_violation(case.violations[0]))

    def _withdraw(self, case: Case) -> None:
        if not case.is_public:
            self.cases.remove(case)
        elif not case.withdrawn:
            case.end, case.ending, case.withdrawn = case.last_bad, "cleared", True
            case.record(self.now, PIPELINE, "cleared", "Its readings, or their limits, were corrected.")

    def _drop_old_watches(self) -> None:
        passing = [case for case in self.cases if _is_passing_watch(case) and not case.withdrawn]
        for case in sorted(passing, key=lambda case: case.start)[:-_PASSING_WATCHES_KEPT]:
            if not case.is_public:
                self.cases.remove(case)


def _is_passing_watch(trouble: Episode | Case) -> bool:
    """Say whether it never rose to alarm and cleared by itself. Only an asset's last few of these are kept."""
    return (trouble.level, trouble.ending) == ("watch", "cleared")


def _match(episodes: list[Episode], cases: list[Case]) -> list[Case | None]:
    """Give each episode a case: one that is anchored in it, or else one that overlaps it. Each serves once.

    Where episodes have merged, the case that people know is preferred, and of those the latest.
    """
    waiting = sorted(cases, key=lambda case: (not case.is_public, -case.anchor))
    matched: list[Case | None] = [None] * len(episodes)
    for belongs in (_is_anchored, _overlap):
        for at, episode in enumerate(episodes):
            if matched[at] is None and (case := next((each for each in waiting if belongs(episode, each)), None)):
                matched[at] = case
                waiting = [each for each in waiting if each is not case]
    return matched


def _is_anchored(episode: Episode, case: Case) -> bool:
    return episode.start <= case.anchor and (episode.end is None or case.anchor <= episode.end)


def _overlap(episode: Episode, case: Case) -> bool:
    return case.start <= episode.last_bad and episode.start <= (case.last_bad if case.end is None else case.end)
