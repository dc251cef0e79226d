"""The classifier that a fleet names, fitted to a bounded sample of its windows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from wearline import estimators
from wearline.arrays import Codes
from wearline.data.dataset import Dataset
from wearline.data.own_code import load_named
from wearline.errors import UsageError
from wearline.estimators.base import TableEncoder
from wearline.evaluation.sampling import sample_readings, sample_windows
from wearline.features import evidence_columns
from wearline.models.fault.model import EncodedClassifier, FaultModel
from wearline.settings.fleet import FleetSettings

DIAGNOSER = "FingerprintDiagnoser"

_OTHERS = "Name any other as module:name."
_SEARCH_VALUES = 20_000_000
"""The cells of the table that the search is given. It thins further for each of its candidates."""
_PLAIN_WINDOWS = 20_000
"""The rows that any other classifier is given, as the cost of some grows with their square."""
_EXAMPLES = 20_000


def new_classifier(settings: FleetSettings, columns: Iterable[str] = ()) -> Any:
    """Build the named classifier with the fleet's seed, healthy label, budget and `model_options`.

    `columns` are the features that it will be given, among which a waveform fleet may have defect evidence.
    """
    name = settings.model
    if ":" in name:
        return _imported_classifier(settings)
    kind = getattr(estimators, name, None) if name in estimators.__all__ else None
    if kind is None:
        (nearest,) = get_close_matches(name, estimators.__all__, n=1, cutoff=0)
        raise UsageError(f"model {name!r} is not in wearline.estimators; the nearest name is {nearest!r}. {_OTHERS}")
    if not is_classifier(kind()):
        raise UsageError(f"model {name!r} is not a classifier, so it cannot be a fleet's fault model.")
    known = list(signature(kind).parameters)
    if unknown := sorted(set(settings.model_options) - set(known)):
        raise UsageError(f"model_options has {unknown[0]!r}, but {name} takes only {', '.join(known)}.")
    given = {
        "random_state": settings.seed,
        "normal": settings.normal,
        "evidence_columns": evidence_columns(columns) if settings.kind == "waveform" else (),
        "max_false_alarm_rate": None if settings.normal is None else settings.gate.max_false_alarm_rate,
    }
    return kind(**{key: value for key, value in given.items() if key in known} | settings.model_options)


def _imported_classifier(settings: FleetSettings) -> Any:
    """Build a class, call a function or copy an estimator. Whatever has no seed of its own gets the fleet's."""
    found, options = load_named(settings.model, "model"), settings.model_options
    is_built = hasattr(found, "get_params") and not isinstance(found, type)
    try:
        classifier = clone(found).set_params(**options) if is_built else found(**options)
    except (TypeError, ValueError) as error:
        raise UsageError(f"model {settings.model!r} cannot be made with model_options {options}: {error}") from None
    if not (hasattr(classifier, "__sklearn_tags__") and is_classifier(classifier)):
        raise UsageError(f"model {settings.model!r} is not a scikit-learn classifier, and does not make one.")
    seeds = {name: value for name, value in classifier.get_params().items() if name.endswith("random_state")}
    return classifier.set_params(**{name: settings.seed for name, value in seeds.items() if value is None})


def fit_classifier(data: Dataset, units: Codes, settings: FleetSettings, basis: str) -> FaultModel:
    """Train on these labelled readings."""
    if settings.model == DIAGNOSER:
        raise UsageError(f"model {DIAGNOSER!r} needs a table fleet with a fingerprints sheet among its records.")
    classifier = new_classifier(settings, data.features.columns)
    searches = "readings" in signature(classifier.fit).parameters
    limit = _SEARCH_VALUES // data.features.shape[1] if searches else _PLAIN_WINDOWS
    windows, owner = sample_windows(data, limit, seed=settings.seed)
    labels = data.readings["label"].to_numpy(object)
    with reporting_bad_options(settings):
        if searches:
            estimator = classifier.fit(windows, labels[owner], groups=units[owner], readings=owner)
        else:
            encoder = TableEncoder()
            rows = encoder.fit_transform(windows)
            if hasattr(classifier, "steps"):  # A pipeline may choose its columns by name.
                rows = pd.DataFrame(rows, columns=encoder.get_feature_names_out())
            estimator = EncodedClassifier(encoder, classifier.fit(rows, labels[owner]))
    examples = sample_readings(data.readings, _EXAMPLES, seed=settings.seed)
    return FaultModel(
        estimator,
        data.features.iloc[examples],
        labels[examples],
        normal=settings.normal,
        basis=basis,
        trained_on=np.unique(data.readings["reading"].to_numpy()[owner]),
    )


@contextmanager
def reporting_bad_options(settings: FleetSettings) -> Iterator[None]:
    """Report a failed fit as a mistake in `model_options`, if the fleet has any. Their values are checked only then."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if not settings.model_options:
            raise
        raise UsageError(
            f"{settings.model} cannot be trained with model_options {settings.model_options}: {error}"
        ) from error
