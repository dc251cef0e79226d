"""Columns of a table that give the label away.

Separating the classes well is no offence: a good sensor does. A column is a leak when it is also bookkeeping,
which a measurement is not: a flag, a code, text, a counter or an identifier.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from wearline.arrays import Codes, Floats, Mask
from wearline.evaluation.decision import Rule

NEARLY_ALWAYS = 0.9
_CHANCE = 1e-4
_FOLDS = 5


def find_leaks(features: pd.DataFrame, labels: pd.Series, units: Codes, *, normal: str | None) -> dict[str, str]:
    """Give each leaking column, with what it does. The rows are labelled, and in the order of their files."""
    codes, classes = pd.factorize(labels)
    healthy = (labels == normal).to_numpy(bool)
    folds = pd.factorize(units)[0] % _FOLDS
    leaks = {}
    for name, column in features.items():
        text = column.dtype.kind not in "biuf"
        values = pd.factorize(column, sort=True)[0] if text else column.to_numpy(np.float64)
        values = np.nan_to_num(values.astype(np.float64), nan=-1e300, posinf=1e300, neginf=-1e300)
        if _flags_faults(values, healthy):
            leaks[name] = "a flag that nearly always means a fault"
        elif kind := "text" if text else _bookkeeping(values, codes):
            predicted = _predicted_classes(values, codes, folds)
            if predicted.any():
                leaks[name] = f"{kind} that alone tells {', '.join(sorted(classes[predicted])[:3])}"
    return leaks


def leak_rule(leaks: dict[str, str], columns: Iterable[str]) -> Rule:
    """Refuse a model that reads a leaking column."""
    found = [f"{name!r} ({leaks[name]})" for name in columns if name in leaks]
    if not found:
        return Rule("leaks", True, "No feature gives the label away.")
    return Rule(
        "leaks",
        False,
        f"The label is given away by {', '.join(found)}. List such columns under `ignore` in wearline.toml, "
        "or under `keep` if they are truly known before the fault is.",
    )


def _flags_faults(values: Floats, healthy: Mask) -> bool:
    """Say whether healthy rows share one value, and any other nearly always marks a fault."""
    if not healthy.any():
        return False
    raised = values != np.median(values[healthy])
    faults, total = int((raised & ~healthy).sum()), int(raised.sum())
    if not total or faults < NEARLY_ALWAYS * total or raised[healthy].mean() > 1 - NEARLY_ALWAYS:
        return False
    # With few healthy rows any value would look like a flag, and a coarse sensor would look constant.
    unlikely = bdtrc(faults - 1, total, 1 - healthy.mean()) < _CHANCE
    return bool(unlikely and healthy.sum() >= 10)


def _bookkeeping(values: Floats, codes: Codes) -> str | None:
    distinct, which = np.unique(values, return_inverse=True)
    classes = codes.max() + 1
    if len(distinct) <= classes + 1:
        return "a code"
    whole = bool((distinct == np.round(distinct)).all())
    steps = np.diff(values)
    step = np.median(steps)
    even = step != 0 and np.isclose(steps, step, rtol=1e-3, atol=0).mean() >= NEARLY_ALWAYS
    if even or (whole and (steps >= 0).all()):
        return "a counter"
    if not whole:
        return None
    if len(distinct) == len(values) and np.median(np.diff(distinct)) == 1:
        return "a counter"
    # Along a sensor's scale each class takes a stretch or two. Along machine numbers, classes alternate.
    owner = np.empty(len(distinct), dtype=np.intp)
    owner[which] = codes
    pure = (owner[which] == codes).all()
    return "an identifier" if pure and np.count_nonzero(np.diff(owner)) > 2 * classes else None


def _predicted_classes(values: Floats, codes: Codes, folds: Codes) -> Mask:
    """Give the classes that are found by copying the label of the nearest value in other units."""
    classes = codes.max() + 1
    guess = np.full(len(codes), classes)
    for fold in range(_FOLDS):
        asked = folds == fold
        known, which = np.unique(values[~asked], return_inverse=True)
        if len(known):
            votes = np.bincount(which * classes + codes[~asked], minlength=len(known) * classes)
            nearest = np.searchsorted((known[1:] + known[:-1]) / 2, values[asked])
            guess[asked] = votes.reshape(-1, classes).argmax(axis=1)[nearest]
    true, guessed, right = (
        np.bincount(part, minlength=classes + 1)[:-1] for part in (codes, guess, codes[guess == codes])
    )
    predicted = (right >= NEARLY_ALWAYS * np.maximum(true, guessed)) & (right >= 3)
    # The largest class is told by any column, or by none; it counts only if the rest are told from it.
    largest = true.argmax()
    predicted[largest] = ((guess == largest) != (codes == largest)).sum() <= (1 - NEARLY_ALWAYS) * (
        len(codes) - true[largest]
    )
    return np.asarray(predicted & (right >= 3))
