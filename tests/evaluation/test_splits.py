import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.models.plants import dataset, fleet, plant, rows, sensors
from wearline.errors import StoreError, UsageError
from wearline.evaluation.splits import folds, split
from wearline.settings.fleet import WaveformSettings


def stored(sides):
    return json.loads(json.dumps(sides, allow_nan=False))


def held_assets(data, sides, **settings):
    return set(data.readings["asset"][split(data, fleet(**settings), sides).held])


def one_machine(length, *faults):
    labels = np.full(length, "ok", dtype=object)
    for start, end in faults:
        labels[start:end] = "wear"
    return dataset(sensors(labels), labels, asset="m", time=np.arange(float(length)))


@pytest.mark.parametrize(
    ("data", "unit"), [(plant([None] * 5), "asset"), (plant([None] * 4), "episode"), (rows(ok=9), "row")]
)
def test_the_strongest_unit_is_used(data, unit):
    assert split(data, fleet(), {}).unit == unit


@pytest.mark.parametrize("unit", ["asset", "episode"])
def test_a_unit_that_the_data_lacks_is_a_usage_error(unit):
    with pytest.raises(UsageError, match=f'split_by is "{unit}"'):
        split(rows(ok=9), fleet(split_by=unit), {})


@pytest.mark.parametrize("seed", range(10))
def test_each_class_gets_its_share_even_two_healthy_recordings(seed):
    labels = np.repeat(["ok", "wear", "leak", "rub"], [2, 12, 16, 1])
    data = dataset(sensors(labels), labels, file=[f"{i}.mat" for i in range(len(labels))])
    result = split(data, WaveformSettings(sample_rate_hz=1, normal="ok", seed=seed), {})
    assert result.unit == "recording"
    assert pd.Series(result.held).groupby(labels).sum().to_dict() == {"ok": 1, "wear": 4, "leak": 5, "rub": 0}


def test_faults_that_arrive_one_by_one_keep_their_sides_and_their_share():
    faults, sides, fixed = [None] * 30, {}, {}
    for count, asset in enumerate(np.random.default_rng(0).permutation(30)[:20], start=1):
        faults[asset] = "wear"
        held = held_assets(plant(faults, readings=4), sides)
        sides = stored(sides)
        fixed[f"p{asset:02}"] = f"p{asset:02}" in held
        assert all((name in held) == side for name, side in fixed.items())
        assert abs(sum(fixed.values()) - 0.3 * count) < 1
    # Not even the withdrawal of every label frees them.
    held = held_assets(plant([None] * 30, readings=4), sides)
    assert all((name in held) == side for name, side in fixed.items())


def test_healthy_assets_stay_put_as_others_join():
    sides = {}
    before = held_assets(plant([None] * 10, readings=4), sides)
    after = held_assets(plant([None] * 40, readings=4), stored(sides))
    assert (len(before), len(after)) == (3, 12)
    assert {name for name in after if name < "p10"} == before


def test_rows_split_alike_in_any_order_and_duplicates_stay_together():
    data = rows(ok=700, wear=40)
    first = split(data, fleet(), {}).held
    order = np.random.default_rng(1).permutation(np.tile(np.arange(len(data)), 2))
    again = data.take(order)
    again = replace(again, features=again.features.iloc[:, ::-1].assign(blank=np.nan))
    assert (split(again, fleet(), {}).held == first[order]).all()


def test_the_stored_sides_are_small_for_many_rows():
    data, sides = rows(ok=60_000, wear=30_000, leak=50), {}
    shares = pd.Series(split(data, fleet(), sides).held).groupby(data.readings["label"]).mean()
    assert shares.to_numpy() == pytest.approx(0.3, abs=0.01)
    assert len(json.dumps(sides)) < 3000


def test_episodes_are_contiguous_and_keep_each_fault_whole():
    faults = [(start, start + 30) for start in range(50, 1000, 100)]
    result = split(one_machine(1000, *faults), fleet(), {})
    assert all(len(set(result.units[start:end])) == 1 for start, end in faults)
    assert sum(result.held[start] for start, _ in faults) == 3
    assert np.count_nonzero(np.diff(result.units)) < 40


def test_episodes_keep_their_sides_as_history_grows_and_labels_widen():
    faults, sides = [(start, start + 10) for start in range(100, 500, 50)], {}
    before = split(one_machine(500, *faults), fleet(), sides).held
    wider = [(start - 5, end + 5) for start, end in faults]
    after = split(one_machine(5000, *wider), fleet(), stored(sides))
    changed = np.zeros(500, dtype=bool)
    for (start, end), (first, _) in zip(wider, faults, strict=True):
        assert (after.held[start:end] == before[first]).all()
        changed[start:end] = True
    assert (after.held[:500] == before)[~changed].all()
    assert len(set(after.units)) < 50


def test_a_label_that_joins_two_faults_leaves_them_in_training():
    sides = {}
    assert split(one_machine(400, (100, 110), (130, 140)), fleet(), sides).held[[100, 130]].sum() == 1
    assert not split(one_machine(400, (100, 140)), fleet(), sides).held[100:140].any()


def test_the_stored_form_is_that_of_the_first_release_and_damage_is_named():
    data, sides = one_machine(64, (10, 12), (40, 42)), {}
    held = split(data, fleet(), sides).held
    (saved,) = sides["splits"].values()
    assert list(sides["splits"]) == ["by episode, 0.3 held out, seed 0"]
    assert list(saved) == ["unlabelled", "healthy", "fault", "by_hash", "edges", "spans"]
    assert (saved["edges"], sorted(saved["spans"]["m"].values())) == ({"m": [*range(0, 64, 4)]}, [[10, 11], [40, 41]])
    saved["fault"] = {key: not side for key, side in saved["fault"].items()}
    assert (split(data, fleet(), stored(sides)).held != held)[[10, 40]].all()
    with pytest.raises(StoreError, match=r"sides.json is damaged \(by_hash"):
        split(data, fleet(), {"splits": dict.fromkeys(sides["splits"], saved | {"by_hash": 3})})


def test_folds_spread_each_class_and_never_test_a_lone_unit():
    labels = pd.Series(np.repeat(["ok", "wear", "rub"], [18, 4, 2]))
    fold = folds(np.arange(24) // 2, labels, count=3, seed=0)
    assert (fold[::2] == fold[1::2]).all()
    assert np.bincount(fold[:18]).tolist() == [6, 6, 6]
    assert len(set(fold[18:22])) == 2
    assert (fold[22:] == -1).all()
