"""A version as an MLflow pyfunc model, which scores rows in the form of `wearline export FLEET readings`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from wearline.data.dataset import Dataset
from wearline.models.model import Model
from wearline.readers import canonical
from wearline.registry import codec
from wearline.settings.fleet import FleetSettings

_MODEL, _SETTINGS = "model.npz", "settings.json"


class Scorer:
    """Gives a verdict for each row. The rows of one `asset` are taken as its whole history, in the order of `time`."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame, params: object = None) -> pd.DataFrame:
        given = rows.rename(columns=lambda name: canonical(str(name))).reset_index(drop=True)
        if missing := [name for name in self.model.columns if name not in given]:
            raise ValueError(f"The rows lack {', '.join(missing[:10])}, which the model needs.")
        times = given.get("time", pd.Series(np.nan, given.index))
        if dated := times.dtype.kind not in "fiu":
            times = (pd.to_datetime(times, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        readings = pd.DataFrame({"reading": given.index, "row": given.index, "time": times.astype(float)})
        readings = readings.assign(asset=given.get("asset", ""), point=given.get("point", ""), file="", label=None)
        readings = readings.fillna({"asset": "", "point": ""}).astype({"asset": "str"}).assign(condition="ok")
        readings["speed_rpm"] = given.get("speed_rpm", np.nan)
        order = readings.sort_values(["asset", "time"], kind="stable").index.to_numpy()
        verdicts = self.model.verdicts(Dataset(readings, given, dated).take(order), {})
        return verdicts.set_axis(order).sort_index().set_axis(rows.index)


def save(folder: Path, model: bytes, settings: dict[str, Any]) -> None:
    """Write a stored model beside the settings that it was trained with."""
    folder.mkdir()
    (folder / _MODEL).write_bytes(model)
    (folder / _SETTINGS).write_text(json.dumps(settings), encoding="utf-8")


def _load_pyfunc(folder: str) -> Scorer:
    """MLflow calls this by its name."""
    settings: FleetSettings = TypeAdapter(FleetSettings).validate_json(Path(folder, _SETTINGS).read_bytes())
    return Scorer(codec.loads(Path(folder, _MODEL).read_bytes(), settings))
