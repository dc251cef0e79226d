"""Histories that are longer than a slice, which here is very short."""

import numpy as np
import pandas as pd
import pytest

from tests.plant import TABLE, rows, wearing
from wearline.data import slices
from wearline.ingest import extract, long_tables
from wearline.monitoring.fleet_state import FleetState
from wearline.pipeline.retrain import Retraining
from wearline.pipeline.thinning import quota

PLAIN = 'kind = "table"\nasset = "machine"\ntime = "hour"\nnormal = "normal"\n'


@pytest.mark.slow
def test_scoring_and_cases_in_slices_equal_those_at_once(make_plant, monkeypatch):
    history, events = wearing(range(20))
    later, found = wearing(range(30, 40), seed=1)[0], []
    for at_once in (10**6, 300):
        plant = make_plant(PLAIN)
        plant.send("history.csv", history)
        plant.record("events.csv", events)
        plant.do("ingest")
        plant.do("retrain")
        with monkeypatch.context() as patch:
            patch.setattr(slices, "MOST_READINGS", at_once)
            patch.setattr("wearline.pipeline.batches._AT_ONCE", {"table": at_once // 3})
            plant.do("score")
            for name, part in {
                "a": later["hour"] < 10,
                "c": later["hour"] >= 20,
                "b": later["hour"] // 10 == 1,
            }.items():
                plant.send(f"{name}.csv", later[part])
                plant.do("ingest")
                plant.do("score")
        cases = {(case.asset, case.start, case.end, case.level) for case in FleetState.load(plant.fleet).cases}
        found.append((plant.predictions().drop(columns=["anomaly_why"]), cases))
    pd.testing.assert_frame_equal(found[0][0], found[1][0])
    assert found[0][1] == found[1][1] != set()
    assert len(found[0][0]) == len(history) + len(later)


def test_the_budget_is_shared_so_that_short_histories_stay_whole():
    assert (quota([10, 20, 30], 60), quota([10, 500, 1000], 210)) == (None, 100)


def test_thinning_keeps_faults_lead_ups_the_first_and_the_newest(make_plant, monkeypatch):
    monkeypatch.setattr(slices, "MOST_READINGS", 12_000)
    plant, history = make_plant(TABLE + "margin = 5\n"), rows(range(24), range(3000), gap=0).assign(fault="normal")
    faulty = (history["machine"].str[1:].astype(int) % 2 == 1) & history["hour"].between(1000, 1039)
    history.loc[faulty, "fault"], history.loc[faulty, "flow"] = "cavitation", history["flow"] - 7
    plant.send("history.csv", history)
    plant.record("events.csv", "asset,time,event\nP0,2400,failure\n")
    plant.do("ingest")
    snapshot = Retraining(plant.fleet)
    for_all, for_life = (snapshot._data(with_wear=wear) for wear in (False, True))
    hours = for_all.readings.groupby("asset")["time"].agg(set)
    assert 12_000 < len(for_all) < 14_000
    assert (for_all.readings["label"] == "cavitation").sum() == faulty.sum()
    assert all(own >= {*range(32), *range(2880, 3000)} for own in hours)
    assert set(for_life.readings.query("asset == 'P0'")["time"]) >= set(range(1600, 2401))
    flows = history.set_index(["machine", "hour"])["flow"]
    kept = list(zip(for_all.readings["asset"], for_all.readings["time"].astype(int), strict=True))
    np.testing.assert_array_equal(for_all.features["flow"], flows.loc[kept])
    assert "thinned" in plant.do("retrain")
    (version,) = plant.versions()
    assert (version["decision"], version["metrics"]["minority_gmean"] > 0.98) == ("promoted", True)


def with_dates(form):
    return lambda table: table.assign(hour=pd.to_datetime(table["hour"] + 13, unit="D").dt.strftime(form))


@pytest.mark.parametrize(
    ("change", "is_cut"),
    [
        (lambda table: table, True),
        (with_dates("%Y-%m-%d"), True),
        (lambda table: table.assign(note=np.where(table.index > 900, "late", "")), True),
        (lambda table: table.assign(flow=table["flow"].mask(table.index < 700), dead=np.nan), True),
        (lambda table: pd.concat([table, table[:5]]), False),
        (lambda table: pd.concat([table, table[:1].assign(flow=0)]), False),
        (lambda table: table.assign(flow=table["flow"].astype(str).mask(table.index > 1100, "off")), False),
        (lambda table: pd.concat([with_dates("%d/%m/%Y")(table[:720]), with_dates("%m/%d/%Y")(table[720:])]), False),
    ],
)
def test_a_table_in_parts_reads_as_it_does_whole(make_plant, monkeypatch, change, is_cut):
    found, cuts = [], []

    def note(*arguments):
        cuts.append(long_tables.extract_in_parts(*arguments))
        return cuts[-1]

    monkeypatch.setattr(extract, "extract_in_parts", note)
    for part_bytes in (10**7, 5000):
        for module in (extract, long_tables):
            monkeypatch.setattr(module, "PART_BYTES", part_bytes)
        plant = make_plant(TABLE)
        plant.send("a.csv", "Exported by the historian\n\n" + change(rows()).to_csv(index=False))
        plant.do("ingest")
        found.append((plant.files().drop(columns="ingested_at"), plant.readings()))
    assert [cut is not None for cut in cuts] == [is_cut]
    for whole, in_parts in zip(*found, strict=True):
        pd.testing.assert_frame_equal(whole, in_parts)
