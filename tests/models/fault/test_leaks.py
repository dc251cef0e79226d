import numpy as np
import pandas as pd
import pytest

from benchmarks import datasets
from wearline.models.fault.leaks import find_leaks

RNG = np.random.default_rng(0)
LABELS = np.repeat(["ok", "wear", "leak"], [300, 60, 60])
CODES = pd.factorize(LABELS)[0]
ROWS = np.arange(len(LABELS))
MACHINES = RNG.permutation(42)[ROWS // 10]


def leaks(features, labels, normal, units=None):
    units = np.arange(len(labels)) if units is None else units
    return find_leaks(pd.DataFrame(features), pd.Series(labels, dtype="str"), units, normal=normal)


@pytest.mark.parametrize("normal", ["ok", None])
@pytest.mark.parametrize(
    "column",
    [
        pytest.param(CODES * 10.5, id="code"),
        pytest.param(CODES == 1, id="one-hot"),
        pytest.param(np.char.add("found ", LABELS), id="remark"),
        pytest.param(ROWS, id="row number"),
        pytest.param(1.7e9 + ROWS * 0.25, id="clock"),
        pytest.param([f"S{row:04}" for row in ROWS], id="serial number"),
        pytest.param(MACHINES, id="machine number"),
        pytest.param([f"m{number}" for number in MACHINES], id="machine name"),
    ],
)
def test_bookkeeping_that_tells_the_label_is_a_leak(column, normal):
    assert list(leaks({"suspect": column, "noise": RNG.normal(size=len(ROWS))}, LABELS, normal)) == ["suspect"]


def test_a_row_number_is_a_leak_after_the_rows_are_shuffled():
    order = RNG.permutation(ROWS)
    assert leaks({"row": order}, LABELS[order], "ok")


@pytest.mark.parametrize("blank", [0.0, np.nan])
def test_a_value_that_only_faults_have_is_a_leak(blank):
    assert leaks({"repair cost": np.where(CODES > 0, RNG.uniform(1, 900, len(ROWS)), blank)}, LABELS, "ok")


@pytest.mark.parametrize("normal", ["ok", None])
def test_a_sensor_is_no_leak_however_well_it_separates(normal):
    level = RNG.normal(size=len(ROWS)) + 40 * CODES
    assert not leaks({"fine": level, "coarse": level.round()}, LABELS, normal)


def test_bookkeeping_that_tells_nothing_is_no_leak():
    harmless = {
        "row": ROWS,
        "serial": [f"S{row}" for row in ROWS],
        "flag": ROWS % 30 == 0,
        "constant": 1.0,
        "blank": np.nan,
    }
    assert not leaks(harmless, RNG.permutation(LABELS), "ok")


def test_a_machine_number_is_harmless_when_machines_are_held_out_whole():
    assert not leaks({"machine": MACHINES}, LABELS, "ok", units=MACHINES)


def test_ai4i_failure_flags(data_dir):
    raw = pd.read_csv(data_dir / "ai4i2020" / "ai4i2020.csv")
    modes = ["TWF", "HDF", "PWF", "OSF"]
    assert list(leaks(raw.drop(columns="Machine failure"), raw["Machine failure"], "0")) == modes
    mode = raw[modes].idxmax(axis=1).where(raw[modes].any(axis=1), "none")
    assert list(leaks(raw, mode, "none")) == ["Machine failure", *modes]


@pytest.mark.parametrize("name", datasets.TABLES)
def test_the_public_tables_have_no_leak(data_dir, name):
    X, y = datasets.table(name)
    assert not leaks(X, y, None)
    assert not leaks(X, y, str(np.bincount(y).argmax()))
