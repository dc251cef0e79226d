"""What each stage of a run did, in words and figures."""

from collections import Counter
from typing import Any

from wearline.data.catalog.ledger import LedgerLine
from wearline.monitoring.runs import Run, Step
from wearline.registry.card import markdown_table
from wearline.registry.index import Version

_MOST_LISTED = 10


class IngestTally:
    """Counts the files of an ingest as their rounds commit, and keeps the first few reasons."""

    def __init__(self) -> None:
        self.states = Counter[str]()
        self.readings = 0
        self.reasons: dict[str, str] = {}

    def add(self, lines: list[LedgerLine]) -> None:
        """Count the files of one round."""
        for line in lines:
            self.states[line.state] += 1
            if line.state == "accepted":
                self.readings += line.readings
            if line.reason and line.state != "duplicate" and len(self.reasons) < _MOST_LISTED:
                self.reasons[line.file] = line.reason

    def merge(self, other: IngestTally) -> None:
        """Count the files of rounds that were committed together."""
        self.states.update(other.states)
        self.readings += other.readings
        self.reasons |= other.reasons


def describe_ingest(step: Step, tally: IngestTally) -> None:
    """Report the files by state, with the reasons for those that were refused or warned of."""
    step.figures = {"accepted": 0, "duplicate": 0, "quarantined": 0, **tally.states, "readings": tally.readings}
    counts = ", ".join(f"{count:,} {state}" for state, count in sorted(tally.states.items()))
    step.summary = f"files: {counts}; readings: {tally.readings:,}" if counts else "nothing new"
    step.details = [f"{file}: {reason}" for file, reason in tally.reasons.items()]
    if len(tally.reasons) >= _MOST_LISTED:
        step.details.append(f"`wearline export {step.fleet} files files.csv` lists every file with its reason")


def describe_version(step: Step, kind: str, version: Version) -> None:
    """Report the gate's decision on a new version."""
    step.summary = f"version {version.version} {version.decision.replace('_', ' ')}"
    step.details = [version.reason]
    step.figures = {"kind": kind, "version": version.version, "decision": version.decision}


def describe_retraining(step: Step, notes: list[str], *, trained: bool) -> None:
    """Report what concerns all kinds of model."""
    step.summary = "; ".join(notes if trained else ["nothing new to learn from", *notes])


def describe_scoring(step: Step, counts: dict[str, int], *, has_champion: bool) -> None:
    """Report the number of new verdicts of each kind."""
    step.figures = counts
    if given := ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count):
        step.summary = f"verdicts: {given}"
    else:
        step.summary = "nothing new" if has_champion else "no champion yet"


def describe_cases(step: Step, counts: dict[str, int]) -> None:
    """Report the open cases, and how many opened and ended."""
    step.figures = counts
    changes = ", ".join(f"{counts[what]:,} {what}" for what in ("opened", "ended") if counts[what])
    step.summary = f"open cases: {counts['open']:,}" + (f" ({changes})" if changes else "")


def describe_drift(step: Step, drift: dict[str, Any]) -> None:
    """Add the number of drifted features, if there are any."""
    if drift.get("drifted"):
        step.details.append(f"features that have drifted across the fleet: {drift['drifted']:,}")


def run_table(run: Run) -> str:
    """Give a run's steps as Markdown."""
    rows = [
        {"fleet": step.fleet, "stage": step.stage, "result": f"FAILED: {line}" if step.failed else line}
        for step in run.steps
        for line in (step.summary, *step.details)
    ]
    return markdown_table(rows) if rows else "There is no fleet."
