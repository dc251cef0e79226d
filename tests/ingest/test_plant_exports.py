"""Overlapping labels, conditional expectations and work orders, through the commands."""

import great_expectations as gx
import numpy as np
import pandas as pd
import pytest

from tests.plant import TABLE, Plant, rows
from wearline.data.sheets import load_records
from wearline.expectations.run import check_rows

ORDERS = """\
Order No,Equipment,Date Raised,Date Completed,Order Type,Failure Mode,Description
4001,P1,13/01/2025 08:00,15/01/2025 10:00,Corrective,Seal leak,"Leaks, a lot"
4002,P1,20/01/2025 09:00,21/01/2025 12:00,Replacement,,New pump
4003,P2,22/01/2025 09:00,,Replacement,,Planned
4004,P2,23/01/2025 09:00,23/01/2025 10:00,Inspection,,
4005,P2,24/01/2025 09:00,25/01/2025 10:00,ZB07,Bearing,Seized
"""


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_a_labelled_export_may_overlap_an_unlabelled_one(make_plant, named, order):
    plant, whole = make_plant(TABLE if named else TABLE.replace('asset = "machine"\n', "")), rows([1])
    for name, part in [("plain.csv", whole[:45].drop(columns="fault")), ("labelled.csv", whole[35:])][::order]:
        plant.send(name, part)
        plant.do("ingest")
    assert plant.readings()["label"].fillna("").tolist() == [""] * 35 + whole["fault"][35:].tolist()
    if named:
        plant.send("other.csv", whole[35:].assign(fault="wear"))
        assert "has another label than" in plant.do("ingest")


def test_a_long_table_with_no_value_is_refused(make_plant):
    plant = make_plant('kind = "table"\ntime = "hour"\ntag = "tag"\n')
    plant.send("a.csv", "hour,tag,value\n1,flow,Bad\n2,flow,Bad\n")
    assert "is blank in every row" in plant.do("ingest")


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        *(
            ("expect_column_values_to_be_between", {"column": "Flow", "max_value": 5} | condition)
            for condition in (
                {"row_condition": "`Shaft Speed` > 0 and Flow > 0", "condition_parser": "pandas"},
                {"row_condition": 'col("Load") > 0', "condition_parser": "great_expectations"},
                {"row_condition": {"type": "comparison", "column": {"name": "Load"}, "operator": ">", "parameter": 0}},
            )
        ),
        (
            "expect_column_pair_values_A_to_be_greater_than_B".lower(),
            {"column_A": "Limit", "column_B": "Flow", "ignore_row_if": "either_value_is_missing"},
        ),
    ],
)
def test_mostly_gives_what_the_library_gives_for_each_file_alone(kind, arguments):
    running = np.arange(100) < 10
    facts = {"Shaft Speed": 1.0 * running, "Load": 1.0 * running, "Limit": np.where(running, 5, np.nan)}
    files = [pd.DataFrame(facts | {"Flow": np.where(np.arange(100) < bad, 9.0, 1.0)}) for bad in (1, 5)]
    item = {"type": kind, "kwargs": arguments | {"mostly": 0.8}}
    asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("a").add_dataframe_asset("b")
    batches = asset.add_batch_definition_whole_dataframe("c")
    expectation = gx.expectations.expectation_configuration.ExpectationConfiguration(**item).to_domain_obj()
    assert [batches.get_batch({"dataframe": file}).validate(expectation).success for file in files] == [True, False]

    together = pd.concat(files, ignore_index=True).rename(columns=lambda name: name.lower().replace(" ", "_"))
    origin = pd.DataFrame({"file_id": np.repeat([0, 1], 100), "row": np.arange(200)})
    assert [each.file_id for each in check_rows("suite", {"expectations": [item]}, together, origin)] == [1]


def test_a_file_exactly_at_mostly_passes():
    item = {"type": "expect_column_values_to_be_between", "kwargs": {"column": "flow", "max_value": 5, "mostly": 0.93}}
    flows = pd.DataFrame({"flow": np.where(np.tile(np.arange(100), 2) < np.repeat([7, 8], 100), 9.0, 1.0)})
    origin = pd.DataFrame({"file_id": np.repeat([0, 1], 100), "row": np.arange(200)})
    assert [each.file_id for each in check_rows("suite", {"expectations": [item]}, flows, origin)] == [1]


def test_a_maintenance_systems_export_works_as_it_is(bare_flows, tmp_path):
    (exports := tmp_path / "pumps").mkdir()
    readings = rows([1, 2]).drop(columns="fault")
    readings["hour"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(readings["hour"] * 12, unit="h")
    readings.rename(columns={"hour": "time"}).to_csv(exports / "log.csv", index=False)
    (exports / "wo_2025.csv").write_text(ORDERS)
    plant = Plant(tmp_path / "plant", "")
    (settings := plant.folder / "wearline.toml").unlink()
    plant.do("init", "--from", exports)
    assert "FILL IN: add 'ZB07'" in settings.read_text()
    assert "codes 'zb07'" in plant.command("add", "pumps", exports).err

    settings.write_text(settings.read_text().replace("events = { ", 'events = { "ZB*" = "failure", '))
    plant.do("add", "pumps", exports)
    plant.do("ingest")
    events = load_records(plant.fleet).events
    assert list(zip(events["event"], pd.to_datetime(events["time"], unit="s").astype(str), strict=True)) == [
        ("fault", "2025-01-13 08:00:00"),
        ("replacement", "2025-01-21 12:00:00"),
        ("failure", "2025-01-24 09:00:00"),
    ]
    assert (plant.readings()["label"] == "seal_leak").sum() == 4
    assert plant.status()["files"] == {"accepted": 1, "quarantined": 0}
