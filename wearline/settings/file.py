"""The whole of `wearline.toml`, and how it is read."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator

from wearline.errors import UsageError
from wearline.settings.fleet import FleetSettings
from wearline.settings.monitoring import Alerts
from wearline.settings.section import Section

FILE_NAME = "wearline.toml"
_EXAMPLES = {"sample_rate_hz": "the rate at which the recordings were sampled, as in `sample_rate_hz = 12000`"}


class Settings(Section):
    """A workspace."""

    store: str = "store"
    """A folder, relative to this file, or `s3://bucket/prefix`."""
    queue: str | None = Field(None, pattern="^https?://[^@]+$")
    """The address of an SQS queue that gets the bucket's [notifications](deployment.md#noticing-files)."""
    dask: str | None = None
    """The address of a Dask scheduler, such as `tcp://10.0.0.5:8786`, to spread ingest and training over."""
    mlflow: str | None = Field(None, pattern="^https?://[^@]+$")
    """The address of an MLflow server, such as `http://127.0.0.1:5000`, to mirror every version to."""
    alerts: Alerts = Alerts()
    fleets: dict[str, FleetSettings] = {}

    @field_validator("store")
    @classmethod
    def _known_scheme(cls, store: str) -> str:
        if "://" in store and not re.match("s3://[^/@]+(/|$)", store):
            raise ValueError("must be a folder or s3://bucket/prefix; name another server in AWS_ENDPOINT_URL")
        return store

    @field_validator("fleets")
    @classmethod
    def _plain_names(cls, fleets: dict[str, FleetSettings]) -> dict[str, FleetSettings]:
        for name in fleets:
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise ValueError(f"{name!r} names a folder, so use only letters, digits, '_', '-' and '.'")
        return fleets


def load_settings(folder: Path) -> Settings:
    """Read a workspace's settings, with the store's location made absolute."""
    path = folder / FILE_NAME
    try:
        settings = Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        raise UsageError(
            f"There is no {FILE_NAME} in {folder}. Run `wearline init` there, or set WEARLINE_WORKSPACE."
        ) from None
    except ValidationError as error:
        raise UsageError("\n".join(f"{path}: {explain(problem)}" for problem in error.errors())) from None
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from None
    if settings.store.startswith("s3://"):
        return settings
    return settings.model_copy(update={"store": str((folder / Path(settings.store).expanduser()).resolve())})


def explain(problem: Any) -> str:
    """Put one of pydantic's errors in the words of the settings."""
    place = [str(part) for part in problem["loc"]]
    if place[:1] == ["fleets"]:
        del place[2:3]  # pydantic puts the fleet's kind here
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        cause = f"this setting is needed; add {_EXAMPLES.get(place[-1], 'it')}"
    elif problem["type"].startswith("union_tag"):
        cause = 'kind must be "waveform" or "table"'
    return f"{'.'.join(place)}: {cause}" if place else cause
