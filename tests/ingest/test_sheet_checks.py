"""Mistakes in sheets that only the fleet's other data can show."""

import pytest

from tests.plant import TABLE, rows
from wearline.data.label_names import near_twin
from wearline.data.sheet_checks import sheet_warnings

EVENTS = "asset,time,event,label\nP1,45,fault,cavitaton\np0,3,failure,\nSpare,1,replacement,\n"


def test_unknown_assets_and_near_twins_are_reported(make_inbox, tmp_path):
    plant = make_inbox(TABLE)
    plant.send("a.csv", rows(range(2)))
    plant.record("assets.csv", "asset\nSpare\n")
    plant.ingest()
    assert sheet_warnings(plant.fleet) == []
    (tmp_path / "events.csv").write_text(EVENTS)
    (report,) = plant.ask("check", tmp_path / "events.csv")
    plant.record("events.csv", EVENTS)
    asset, label = sheet_warnings(plant.fleet)
    assert report["notes"] == [asset, label]
    assert "names the asset 'p0'" in asset
    assert "nearest known asset is 'P0'" in asset
    assert "'cavitaton' in the events sheet is nearly 'cavitation' in the tables" in label


def test_events_may_come_before_any_reading(make_inbox):
    plant = make_inbox(TABLE)
    plant.record("events.csv", EVENTS)
    assert sheet_warnings(plant.fleet) == []


@pytest.mark.parametrize(
    ("name", "known", "twins"),
    [
        ("outer_rase", "outer_race", True),
        ("outer_race_fault", "outer_race", True),
        ("inner_race", "outer_race", False),
        ("ball_007", "ball_014", False),
        ("abnormal", "normal", False),
        ("phase_a", "phase_b", False),
        ("nde_bearing", "de_bearing", False),
    ],
)
def test_labels_that_are_meant_to_differ_are_no_twins(name, known, twins):
    assert near_twin(name, [known]) == (known if twins else None)
