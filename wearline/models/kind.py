"""The record that declares a kind of model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

    from wearline.alarms.indicators import Indicator
    from wearline.data.dataset import Dataset
    from wearline.models.training import Challenger, TrainingJob


class Figure(NamedTuple):
    """How a metric is shown: its title, and the format of its value."""

    title: str
    form: str


FALSE_ALARM_FIGURES = {
    "false_alarm_rate": Figure("False alarms", "{:.2%}"),
    "false_alarms_per_asset_month": Figure("False alarms a month", "{:.2f}"),
    "false_cases_per_asset_month": Figure("False cases a month", "{:.2f}"),
}


@dataclass(frozen=True, kw_only=True)
class ModelKind:
    """All that the pipeline, the monitoring and the dashboard know of a kind of model.

    Attributes
    ----------
    package
        The package whose `stored.toml` names the classes of its model.
    train
        Trains a challenger, or gives None for a fleet that has no use for this kind.
    needs
        A sentence that says what a fleet must have to get such a model.
    columns
        The columns of its verdicts, with their pandas types. No two kinds may share a name.
    state_columns
        Those that are kept with an asset's state.
    reasons_column
        The one that holds the reasons for a verdict as JSON, if there is one.
    indicator
        Gives the status of each reading from its prediction.
    figures
        The metrics of its decisions that are shown, in order.
    headline
        The two of them that stand beside each version. The first is plotted.
    rank
        A kind with a lower rank says more about what is wrong, and is shown first.
    remembers
        Whether a verdict depends on the earlier readings of the asset's life.
    compares_assets
        Whether a verdict depends on the other assets' readings at that time, so that they must be scored together.
    get_refresh_key
        For a type that is refreshed on a schedule: returns from the number of readings and their time span in seconds
        a value that changes when more readings alone call for a retraining.
    learns_wear
        Whether it is trained on the whole approach to each failure, also where healthy history is thinned.
    measure
        Gives named figures from readings, their verdicts and the healthy label, so that versions can be compared.
    relabel
        Gives each reading's `label` from the verdicts of all kinds and the healthy label, if this kind changes it.
    """

    package: str
    train: Callable[[TrainingJob], Challenger | None]
    needs: str
    columns: dict[str, str]
    state_columns: tuple[str, ...]
    reasons_column: str | None = None
    indicator: Indicator
    figures: dict[str, Figure]
    headline: tuple[str, str]
    rank: int
    remembers: bool = False
    compares_assets: bool = False
    get_refresh_key: Callable[[int, float], tuple[int, int]] | None = None
    learns_wear: bool = False
    measure: Callable[[Dataset, pd.DataFrame, str | None], dict[str, float]] | None = None
    relabel: Callable[[pd.DataFrame, str | None], pd.Series] | None = None
