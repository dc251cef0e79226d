"""Following step by step is only a cache of what the readings, the sheets and people's actions say."""

import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.bench import Bench
from tests.monitoring.rebuild import derived, rebuilt
from wearline.errors import UsageError
from wearline.monitoring import cases
from wearline.monitoring.update import update

pytestmark = pytest.mark.slow

LETTERS = list("......FFaanuVs_c?ANRrhhHC")


def limits(value):
    return f"asset,velocity_limit_mm_s\nP1,{value}\nP2,11\n"


@pytest.mark.parametrize(
    ("seed", "clock", "recordings"),
    [
        (5, "dates", False),
        (8, "dates", False),
        (1, "dates", True),
        (7, "dates", True),
        (2, "cycles", False),
        (3, "none", False),
        (4, "none", True),
    ],
)
def test_every_step_equals_a_rebuild_and_known_cases_keep_their_history(tmp_path, seed, clock, recordings):
    random, bench = np.random.default_rng(seed), Bench(tmp_path, clock=clock, recordings=recordings)
    bench.record("assets.csv", limits(11))
    used, known = {"P1": set(), "P2": set()}, {}

    def deliver(asset):
        story = "".join(random.choice(LETTERS, random.integers(1, 6))) if random.random() < 0.7 else "....."
        slot = max(used[asset], default=0) + 1 if random.random() < 0.7 else int(random.integers(-9, 9))
        used[asset].add(slot)  # A slot that was used before replaces that file.
        wrong = random.choice([f"{1900 + abs(slot) % 9 + 70}-01-01", "2099-01-01", None]) if clock == "dates" else None
        wrong = np.nan if wrong is None else pd.Timestamp(wrong) + pd.Timedelta(hours=5 * slot)
        if clock == "dates" and random.random() < 0.4:  # A few hours ahead, or a month behind
            wrong = pd.Timestamp(bench.time(random.choice([110, -900]) + random.random()), unit="s")
        file = f"{asset}-{slot + 10}.csv" if random.random() < 0.9 else f"spare{asset}-{slot + 10}.csv"
        bench.feed(
            story,
            asset,
            start=5 * slot - 200,
            file=file if clock == "none" else None,
            clock=wrong if random.random() < 0.15 else None,
            step=random.choice([1, 1, 1 / 6, 1 / 3600]),
            point=random.choice(["de", "nde"]) if recordings and asset == "P2" else None,
        )

    def repair(asset):
        moment = bench.time(5 * random.choice([0, *used[asset]]) - 198)
        when = pd.Timestamp(moment, unit="s") if clock == "dates" else np.nan_to_num(moment, nan=random.integers(1, 20))
        event = random.choice(["failure", "replacement", "healthy"])
        bench.record(f"events-{random.integers(3)}.csv", f"asset,time,event\n{asset},{when},{event}\n")

    def act(asset):
        if case := bench.fleet_state().open_cases().get(asset):
            if random.random() < 0.4:
                cases.acknowledge(bench.fleet, case.number, who="ana")
            else:
                finding = random.choice([None, "ball", "healthy"])
                cases.close(bench.fleet, case.number, finding, who="ana", repaired=random.random() < 0.3)
                if random.random() < 0.2:
                    with suppress(UsageError):  # A later case may have opened.
                        cases.reopen(bench.fleet, case.number, who="ana")

    def change_limit(asset):
        bench.record("assets.csv", limits(random.choice([1.1, 11, 11, 110])))

    bench.follow("V", start=-300, file="first.csv")
    cases.acknowledge(bench.fleet, 1, who="ana")
    for _ in range(12 if recordings else 20):
        for step in random.choice([deliver] * 5 + [repair, act, act, change_limit], random.integers(1, 3)):
            step(str(random.choice(list(used))))
        update(bench.fleet)
        now = time.time() - 100 * 3600
        assert derived(bench.fleet, now) == rebuilt(bench.fleet, now)
        logs = {case.number: case.log for case in bench.fleet_state().cases if case.is_public}
        assert all(logs[number][: len(log)] == log for number, log in known.items())
        known = logs
    assert known


@pytest.mark.parametrize("seed", range(3))
def test_cases_depend_on_neither_the_size_of_batches_nor_their_order(tmp_path, seed):
    random = np.random.default_rng(seed)
    story = "".join(random.choice(LETTERS, 20)) + "FFF....." + "".join(random.choice(LETTERS, 12)) + "aFa"
    whole, parts = Bench(tmp_path / "whole", clock="cycles"), Bench(tmp_path / "parts", clock="cycles")
    for bench in (whole, parts):
        bench.record("assets.csv", limits(11))
    whole.follow(story, start=0)
    for start in random.permutation(range(0, len(story), 4)):
        parts.follow(story[start : start + 4], start=int(start))
    one, other = (derived(bench.fleet, time.time())["cases"] for bench in (whole, parts))
    assert one == other
    assert len(one) > 1
