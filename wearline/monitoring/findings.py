"""What a person may write as a case's finding. Each different finding becomes a class of the `fault` model."""

from contextlib import suppress

from wearline import readers
from wearline.alarms.indicators import UNUSUAL
from wearline.data.cases import HEALTHY
from wearline.data.label_names import near_twin, same_label
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.errors import RegistryError, UsageError
from wearline.monitoring.fleet_state import FleetState
from wearline.registry.index import Index
from wearline.registry.versions import decision_of, read_manifest

_USUAL_FAULTS = (
    "outer_race", "inner_race", "ball", "cage", "unbalance", "misalignment", "looseness", "gear", "vane_pass",
    "cavitation", "lubrication",
)  # fmt: skip
_NOTHING_WRONG = (
    HEALTHY, "normal", "ok", "none", "no_fault", "no_fault_found", "no_problem_found", "no_trouble_found", "nff",
    "nothing", "nothing_found", "nothing_wrong", "false_alarm",
)  # fmt: skip
_NOT_KNOWN = "unknown"


class UnknownFinding(UsageError):
    """A finding would make a new class of fault, and the person has not said that this is meant."""


def known_findings(fleet: Fleet, state: FleetState) -> list[str]:
    """Name the faults to offer: those of the sheets, the cases and the newest `fault` model, then the usual ones."""
    records, index = load_records(fleet), Index.load(fleet, "fault")
    own = {case.finding for case in state.cases}
    own |= {*records.events["label"].dropna(), *(facts.get("label") for facts in records.recordings.values())}
    for version in filter(None, (index.champion, *index.versions[-1:])):
        with suppress(RegistryError):
            own |= {each["label"] for each in decision_of(read_manifest(index, version)).evidence.get("classes", [])}
    faults = sorted(filter(None, own - {fleet.normal, HEALTHY, "normal", UNUSUAL}))
    return faults + [name for name in _USUAL_FAULTS if not same_label(name, faults)]


def resolve_finding(fleet: Fleet, text: str, is_new: bool | None) -> str | None:
    """Give the label that a person means, or None for `unknown`.

    A name that is not known raises `UnknownFinding` if `is_new` is False, and makes a new class if it is True. If it
    is None, as where nobody can be asked, only a name that looks like a misspelling of a known one is refused.
    """
    name = readers.canonical(text)
    if name in ("", UNUSUAL):
        raise UsageError(f"{text!r} cannot be a finding. Name the fault, or say {HEALTHY}, or leave it out.")
    if name == _NOT_KNOWN:
        return None
    known = known_findings(fleet, FleetState.load(fleet))
    if label := same_label(name, known):
        return label
    if same_label(name, [*_NOTHING_WRONG, fleet.normal or HEALTHY]):
        return fleet.normal or HEALTHY
    twin = near_twin(name, [*known, HEALTHY, fleet.normal or HEALTHY])
    if is_new is False or (twin and not is_new):
        hint = f"Did you mean {twin}?" if twin else f"Its findings: {', '.join([HEALTHY, *known])}."
        raise UnknownFinding(f"{name!r} is not a known finding of {fleet.name}, and would be a new class. {hint}")
    return name
