"""The versions of one kind of model, which of them serves, and who changed that."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from wearline.data.workspace import Fleet
from wearline.errors import UsageError
from wearline.evaluation.decision import Outcome
from wearline.models import KINDS, kinds_by_rank
from wearline.store import damaged, read_json, write_json


@dataclass
class Version:
    """A version's line in the index. All else about it is in its folder, under the manifest's SHA-256.

    Attributes
    ----------
    decision
        The gate's, or `awaiting_approval` until a person gives it.
    proven
        It passed the gate on held-out data. Any other version is marked unproven wherever it serves.
    judged_against
        The champion when the gate decided.
    inputs
        A hash of the data and settings that it was trained on.
    """

    version: int
    folder: str
    sha256: str
    created: str
    decision: Outcome
    reason: str
    proven: bool
    judged_against: int | None
    inputs: int
    metrics: dict[str, float | None]

    @property
    def title(self) -> str:
        """Its name in messages, such as `version 3 (unproven)`."""
        return f"version {self.version}" if self.proven else f"version {self.version} (unproven)"


@dataclass
class Index:
    """One document, so a version and the pointer to it appear together or not at all.

    Attributes
    ----------
    served
        The champion last, after those that a rollback returns to.
    frozen
        Challengers that pass wait for a person.
    """

    fleet: Fleet
    kind: str
    token: str | None = None
    versions: list[Version] = field(default_factory=list)
    served: list[int] = field(default_factory=list)
    frozen: bool = False
    history: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def load(cls, fleet: Fleet, kind: str) -> Self:
        """Read the index of one kind. One that was never committed is empty and has no token."""
        if kind not in KINDS:
            raise UsageError(f"There is no kind of model named {kind!r}. The kinds: {', '.join(KINDS)}.")
        empty = cls(fleet, kind)
        saved, token = read_json(fleet.store, empty.key)
        if token is None:
            return empty
        try:
            versions = [Version(**each) for each in saved.pop("versions")]
            return cls(fleet, kind, token, versions, **saved)
        except (KeyError, TypeError) as error:
            raise damaged(fleet.store, empty.key, repr(error)) from None

    @classmethod
    def load_first(cls, fleet: Fleet, kind: str | None) -> Self:
        """Read the index of that kind, or else of the most telling one that has any version."""
        indexes = [cls.load(fleet, each) for each in ((kind,) if kind else kinds_by_rank())]
        return next((index for index in indexes if index.versions), indexes[0])

    @classmethod
    def load_all(cls, fleet: Fleet) -> list[Self]:
        """Read the index of every kind."""
        return [cls.load(fleet, kind) for kind in KINDS]

    def commit(self) -> None:
        """Store the changes, or raise `Conflict` if another run or person was first."""
        saved = {
            "versions": list(map(asdict, self.versions)),
            "served": self.served,
            "frozen": self.frozen,
            "history": self.history,
        }
        self.token = write_json(self.fleet.store, self.key, saved, self.token)

    @property
    def prefix(self) -> str:
        return f"{self.fleet.source.key_prefix}models/{self.kind}/"

    @property
    def key(self) -> str:
        return f"{self.prefix}index.json"

    @property
    def champion(self) -> Version | None:
        return self.version(self.served[-1]) if self.served else None

    def version(self, number: int | None) -> Version:
        """Give that version; for None, the champion or else the newest."""
        if number is None and self.versions:
            return self.champion or self.versions[-1]
        if number is None or not 1 <= number <= len(self.versions):
            have = f"1 to {len(self.versions)}" if self.versions else "none yet"
            raise UsageError(f"{self.fleet.name} has no such {self.kind} model. Its versions: {have}.")
        return self.versions[number - 1]

    def record(self, action: str, who: str, why: str) -> None:
        """Add to the history, after the change itself."""
        serving = self.served[-1] if self.served else None
        self.history.append({"when": now(), "who": who, "action": action, "champion": serving, "why": why})

    def listing(self) -> list[dict[str, Any]]:
        """Give the versions as `wearline models list` shows them."""
        shown = ("version", "decision", "proven", "created", "reason", "metrics")
        return [
            {"kind": self.kind, "champion": each is self.champion} | {name: getattr(each, name) for name in shown}
            for each in self.versions
        ]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
