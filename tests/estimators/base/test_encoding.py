import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from wearline.estimators.base._encoding import MAX_CATEGORIES, TableEncoder
from wearline.registry import codec

TABLE = pd.DataFrame(
    {
        "bar": [1.0, np.nan, 3.0, 8.0],
        "oil": ["new", "old", None, "new"],
        "rpm": pd.array([10, 20, 30, 40], dtype="Int64"),
        "gear": pd.Categorical([1, 2, 2, 1]),
    }
)


@parametrize_with_checks([TableEncoder()])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


def test_numbers_come_first_then_gaps_then_categories():
    encoder = codec.loads(codec.dumps(TableEncoder().fit(TABLE)))
    names = ["bar", "rpm", "bar is missing", "oil = new", "oil = old", "gear = 1", "gear = 2"]
    assert encoder.get_feature_names_out().tolist() == names
    assert encoder.transform(TABLE)[1:3].tolist() == [[3, 20, 1, 0, 1, 0, 1], [3, 30, 0, 0, 0, 0, 1]]


def test_columns_are_found_by_name_among_others():
    encoder = TableEncoder().fit(TABLE)
    shuffled = TABLE.iloc[:, ::-1].assign(remark="x")
    np.testing.assert_array_equal(encoder.transform(shuffled), encoder.transform(TABLE))


def test_values_that_training_never_saw():
    new = pd.DataFrame({"bar": [np.inf, -np.inf], "oil": ["odd", None], "rpm": [None, None], "gear": [2, None]})
    assert TableEncoder().fit(TABLE).transform(new).tolist() == [
        [8, 25, 0, 0, 0, 0, 1],
        [1, 25, 0, 0, 0, 0, 0],
    ]


def test_serial_numbers_do_not_flood_the_table():
    table = pd.DataFrame({"serial": [f"S{index}" for index in range(1000)]})
    assert TableEncoder().fit_transform(table).shape == (1000, MAX_CATEGORIES)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop(columns="rpm"), r"lacks columns .*\['rpm'\]"),
        (TABLE.assign(bar="high"), r"\['bar'\] held numbers"),
        (TABLE.rename(columns={"bar": "rpm"}), "'rpm' repeats"),
        (np.zeros((1, 4)), "must be a data frame"),
    ],
)
def test_a_changed_table_is_refused_with_the_column(table, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(TABLE).transform(table)


def test_dates_are_refused():
    with pytest.raises(ValueError, match="'day' holds datetime"):
        TableEncoder().fit(TABLE.assign(day=pd.Timestamp("2026-01-01")))
