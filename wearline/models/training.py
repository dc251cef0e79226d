"""What retraining hands to the trainer of each model kind, and what it gets back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wearline.arrays import Mask
from wearline.data.dataset import Dataset
from wearline.evaluation.decision import Decision
from wearline.evaluation.splits import Split, split
from wearline.models.model import Model
from wearline.settings.fleet import FleetSettings


@dataclass(frozen=True)
class TrainingJob:
    """All that a trainer may look at.

    Attributes
    ----------
    sides
        JSON data that keeps each unit on its side of the split. A trainer adds to it in place, and it is
        stored before the challenger is published. All kinds of a fleet share it.
    fingerprints
        The fleet's fingerprint chart, if it has one: deltas by column, indexed by fault name.
    first_names
        The first name of each renamed asset, under which it keeps its side.
    load_histories
        Only where `data` was thinned: yields every asset's whole history, a few assets at a time.
    """

    data: Dataset
    settings: FleetSettings
    sides: dict[str, Any]
    fingerprints: pd.DataFrame | None = None
    first_names: dict[str, str] = field(default_factory=dict)
    load_histories: Callable[[], Iterator[Dataset]] | None = None

    def split(self, data: Dataset) -> Split:
        """Put the units of these readings on their sides."""
        assets = data.readings["asset"].replace(self.first_names)
        return split(replace(data, readings=data.readings.assign(asset=assets)), self.settings, self.sides)


@dataclass(frozen=True)
class Champion:
    """The serving version, and the decision that it got when it was published.

    Attributes
    ----------
    model
        None when it cannot serve: it is damaged, or its features can no longer be made.
    remeasure
        Only for a champion of other feature settings. Gives those of some readings that can still be had with its own
        features, in their order, or None.
    """

    version: int
    model: Model | None
    provisional: bool
    decision: Decision
    remeasure: Callable[[Dataset], Dataset | None] | None = None

    @property
    def outdated(self) -> bool:
        """Whether it was trained with other feature settings than today's."""
        return self.remeasure is not None

    def on[M: Model](self, data: Dataset, model_type: type[M]) -> tuple[M, Dataset, Mask] | None:
        """Give its model, those of these readings that it can be run on as it reads them, and their mask.

        A column that is gone from the readings is blank for it, as it is when it serves. Gives None if it cannot
        serve, or if it has feature settings of its own and none of the readings can be had with them.
        """
        if not isinstance(self.model, model_type):
            return None
        own = self.remeasure(data) if self.remeasure else data
        if own is None or not len(own) or (self.outdated and not set(self.model.columns) <= set(own.features.columns)):
            return None
        return self.model, own, np.isin(data.readings["reading"], own.readings["reading"])


@dataclass(frozen=True)
class Challenger:
    """A trained model, or None where there was too little to train on.

    `judge` may be called again if the champion changes meanwhile. It never answers `awaiting_approval`;
    the registry applies the fleet's `promotion` setting.
    """

    model: Model | None
    judge: Callable[[Champion | None], Decision]
