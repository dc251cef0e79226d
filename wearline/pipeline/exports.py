"""A fleet's readings, verdicts and files as tables for other tools."""

from pathlib import Path

import pandas as pd

from wearline import readers
from wearline.data.catalog.ledger import data_head, file_states
from wearline.data.readings import OF_RECORDINGS, load_readings, with_labels
from wearline.data.workspace import Fleet
from wearline.errors import UsageError
from wearline.models import KINDS
from wearline.pipeline.hindsight import mark_hindsight, mark_training
from wearline.pipeline.verdicts import join_verdicts, load_verdicts, verdicts_head

_FILE_COLUMNS = ["file", "state", "reason", "readings", "sha256", "ingested_at"]


def readings(fleet: Fleet) -> pd.DataFrame:
    """Give every reading with today's label and its features."""
    data = with_labels(fleet, load_readings(fleet, data_head(fleet)))
    points = ["point"] if (data.readings["point"] != "").any() else []
    keys = data.readings[["asset", "time", "label", "presumed", "condition", "file", "row", *points]]
    keys = with_dates(keys, data.dated)
    return keys.join(data.features.rename(columns={name: f"{name} (feature)" for name in keys}))


def predictions(fleet: Fleet) -> pd.DataFrame:
    """Give every reading that has a verdict, with the versions that gave them and what those had seen of it."""
    head = data_head(fleet)
    data = load_readings(fleet, head, features=())
    joined = join_verdicts(data.readings, load_verdicts(verdicts_head(fleet), {}), fleet.normal)
    joined = joined.dropna(how="all", subset=[f"{kind}_version" for kind in KINDS])
    joined = joined.join(mark_training(fleet, head, joined))
    return public_verdicts(fleet, joined.assign(hindsight=mark_hindsight(fleet, head, joined)), data.dated)


def files(fleet: Fleet) -> pd.DataFrame:
    """Give every file with its state and the reason for it."""
    found = pd.DataFrame(file_states(data_head(fleet)), columns=_FILE_COLUMNS)
    return found.assign(ingested_at=pd.to_datetime(found["ingested_at"].astype(float).round(), unit="s", utc=True))


def public_verdicts(fleet: Fleet, verdicts: pd.DataFrame, dated: bool) -> pd.DataFrame:
    """Put joined verdicts in the form that `wearline predict` and the export share."""
    first = ["file", "row", "asset", "time", "label"]
    unused = ["reading", "digest", *(OF_RECORDINGS if fleet.settings.kind == "table" else ["velocity_point"])]
    return with_dates(verdicts[[*first, *verdicts.columns.drop([*first, *unused])]], dated)


def with_dates(frame: pd.DataFrame, dated: bool) -> pd.DataFrame:
    """Turn `time` into time stamps, if the fleet's times are dates."""
    if not dated:
        return frame
    return frame.assign(time=pd.to_datetime((frame["time"] * 1e6).round().astype("Int64"), unit="us", utc=True))


def write(frame: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by the file's ending."""
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
    elif path.suffix.lower() == ".csv":
        readers.escape_formulas(frame).to_csv(path, index=False)
    else:
        raise UsageError(f"{path}: the name must end in .csv or .parquet")
