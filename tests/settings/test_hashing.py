"""Stored hashes of the settings must survive new settings fields."""

import pytest

from wearline.data.workspace import Fleet
from wearline.ingest.plan import _INGEST_KEYS, IngestPlan
from wearline.settings.fleet import TableSettings, WaveformSettings
from wearline.settings.reading import TableReading, WaveformReading
from wearline.settings.signal import Signal
from wearline.settings.training import Gate


class ExtendedGate(Gate):
    new_floor: float = 0.5


class ExtendedSettings(TableSettings):
    new_option: int = 1
    gate: ExtendedGate = ExtendedGate()


def get_ingest_hash(settings, directory):
    return IngestPlan(Fleet("pumps", settings, str(directory)), thorough=True)._settings


def test_new_fields_at_their_defaults_change_no_hash():
    expected = TableSettings().dump_for_hash(TableSettings.model_fields)
    assert ExtendedSettings().dump_for_hash(ExtendedSettings.model_fields) == expected


def test_new_field_is_hashed_when_set():
    assert ExtendedSettings(new_option=2).dump_for_hash({"new_option"}) == {"new_option": 2}


@pytest.mark.parametrize(
    ("changes", "is_reread"),
    [({"new_option": 2}, False), ({"seed": 1}, False), ({"decimal": ","}, True), ({"missing_values": [0]}, True)],
)
def test_only_reading_settings_change_the_ingest_hash(tmp_path, changes, is_reread):
    baseline = get_ingest_hash(TableSettings(), tmp_path)
    assert (get_ingest_hash(ExtendedSettings(**changes), tmp_path) != baseline) == is_reread


def test_every_reading_setting_is_classified():
    reading_keys = {*TableReading.model_fields, *WaveformReading.model_fields, *Signal.model_fields}
    assert reading_keys - _INGEST_KEYS == {"exclude", "bearings", "work_orders"}
    assert {*TableSettings.model_fields, *WaveformSettings.model_fields} >= _INGEST_KEYS
