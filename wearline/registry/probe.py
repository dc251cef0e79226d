"""A few inputs with their outputs, kept with a model to show that it still computes what it did."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearline.alarms.indicators import UNUSUAL
from wearline.data.dataset import Dataset
from wearline.errors import RegistryError
from wearline.models.model import Model

_READINGS, _WINDOWS_EACH = 16, 2


def make_probe(model: Model, data: Dataset) -> dict[str, Any]:
    """Take readings of every label, and from all along the data, and record the model's verdicts on them."""
    usable = data.readings[data.readings["condition"] == "ok"]
    spread = usable.index[np.linspace(0, len(usable) - 1, _READINGS).astype(int)] if len(usable) else usable.index
    sample = data.take(spread.union(usable.drop_duplicates("label").index[:_READINGS]).unique().to_numpy())
    probe: dict[str, Any] = {
        "readings": _as_arrays(sample.readings),
        "features": _as_arrays(sample.features),
        "dated": data.dated,
    }
    if sample.fetch_windows:
        windows = sample.fetch_windows(sample.readings["reading"].to_numpy())
        probe["windows"] = _as_arrays(windows.groupby("reading").head(_WINDOWS_EACH))
    verdicts = model.verdicts(_dataset(probe), {})
    # Wording may change between releases; numbers and labels may not.
    return probe | {
        "verdicts": _as_arrays(verdicts[[*verdicts.select_dtypes(["number", "bool"]), *{"label"} & {*verdicts}]])
    }


def check_probe(model: Model, probe: dict[str, Any]) -> None:
    """Raise `RegistryError` unless the model gives the verdicts that were recorded."""
    verdicts = _as_arrays(model.verdicts(_dataset(probe), {}))
    for name, recorded in probe["verdicts"].items():
        given = verdicts[name]
        if name == "label":  # The first release named a fault however badly it fitted.
            given = np.where(given == UNUSUAL, recorded, given)
        if not (
            np.allclose(given, recorded, rtol=1e-4, atol=1e-6, equal_nan=True)
            if recorded.dtype.kind == "f"
            else np.array_equal(given, recorded)
        ):
            raise RegistryError(f"its {name} on the stored probe inputs is not what it was when it was published")


def _as_arrays(frame: pd.DataFrame) -> dict[str, Any]:
    return {
        name: column.to_numpy() if column.dtype.kind in "biuf" else column.to_numpy(object, na_value=None)
        for name, column in frame.items()
    }


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.array(values, "str") if values.dtype == object else values for name, values in columns.items()}
    )


def _dataset(probe: dict[str, Any]) -> Dataset:
    data = Dataset(_frame(probe["readings"]), _frame(probe["features"]), probe["dated"])
    if "windows" not in probe:
        return data
    windows = _frame(probe["windows"])
    return replace(data, fetch_windows=lambda wanted: windows[windows["reading"].isin(wanted)])
