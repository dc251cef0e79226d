"""Labels that people meant to be the same, but spelled differently."""

import re
from collections.abc import Collection
from difflib import get_close_matches

_FILLER = re.compile(r"(?:^|_)(?:faults?|defects?|damaged?|failures?)(?=_|$)")
_MARK = re.compile(r"\d+|(?<![^\W_])(?:[^\W\d_]|n?de)(?![^\W_])")
_NEGATIONS = ("ab", "im", "mis", "no", "non", "not", "un")
_ALIKE = 0.82


def same_label(name: str, known: Collection[str]) -> str | None:
    """Find the known label that differs from a canonical name only by punctuation or a word such as "fault"."""
    return name if name in known else next((label for label in sorted(known) if _core(label) == _core(name)), None)


def near_twin(name: str, known: Collection[str]) -> str | None:
    """Find another known label of which a canonical name is probably a misspelling.

    Labels are meant to differ if they do so in a number (`ball_007`, `ball_014`), a lone letter (`phase_a`,
    `phase_b`), the machine's end (`de`, `nde`) or a negation (`normal`, `abnormal`).
    """
    cores = {_core(label): label for label in known if label != name and not _meant_to_differ(label, name)}
    nearest = get_close_matches(_core(name), cores, n=1, cutoff=_ALIKE)
    return cores[nearest[0]] if nearest else None


def _core(label: str) -> str:
    return re.sub(r"[\W_]", "", _FILLER.sub("", label)) or label


def _meant_to_differ(one: str, other: str) -> bool:
    short, long = sorted((_core(one), _core(other)), key=len)
    return _MARK.findall(one) != _MARK.findall(other) or any(long == prefix + short for prefix in _NEGATIONS)
