"""The settings that decide what a fleet's features are. Readings and models both carry theirs."""

from typing import Any

from wearline.data.hashing import hash_value
from wearline.data.own_code import code_id
from wearline.errors import RegistryError
from wearline.settings.fleet import FleetSettings, WaveformSettings
from wearline.settings.signal import Signal

Recipe = dict[str, Any]
_OF_WAVEFORMS = {"sample_rate_hz", "channels", "unit", *Signal.model_fields}
_OF_TABLES = {"label", "asset", "time", "ignore"}


def recipe_of(settings: FleetSettings) -> Recipe:
    own: Recipe = {"own_code": code_id(settings.feature_function)} if settings.feature_function else {}
    if isinstance(settings, WaveformSettings):
        from wearline.features import VERSION

        return settings.dump_for_hash({"kind", "sensitivity", *_OF_WAVEFORMS}) | {"version": VERSION} | own
    return settings.dump_for_hash({"kind", *_OF_TABLES}) | own


def recipe_id(settings: FleetSettings) -> int:
    return hash_value(recipe_of(settings))


def with_recipe(settings: FleetSettings, recipe: Recipe) -> FleetSettings:
    """Give the fleet's settings of today, but with the features that a model was trained on."""
    changes = {name: value for name, value in recipe.items() if name in _OF_WAVEFORMS | _OF_TABLES}
    changes |= {"sensitivity": recipe.get("sensitivity", {})} if settings.kind == "waveform" else {}
    # The store never names code to run: it only says whether the function of today's settings was used.
    then = settings.model_copy(update=changes | ({} if "own_code" in recipe else {"feature_function": None}))
    if recipe_of(then) != recipe:
        raise RegistryError("the model was trained on features that can no longer be made; run `wearline run`")
    return then
