import numpy as np
import pandas as pd
import pytest

from benchmarks.methods_boosting import AIRLINE_CASES, PW4000
from wearline.estimators import FingerprintDiagnoser
from wearline.estimators.fingerprints._chart import Chart

CHART, FAULTS = PW4000.to_numpy(), PW4000.index.to_numpy()


@pytest.fixture(scope="module", params=[0, 1])
def diagnoser(request):
    return FingerprintDiagnoser(normal=0, random_state=request.param).fit(CHART, FAULTS)


def test_the_papers_correlations_and_ratios():
    chart = Chart.of(CHART)
    expected = [1, -1, -0.803, 0.803, 0.311, -0.311, -0.994, 0.377]
    np.testing.assert_allclose(chart.encode(CHART, "correlation")[0], expected, atol=1e-3)
    assert (chart.reference, chart.lead) == (1, 0)  # fuel flow, and exhaust gas temperature
    ratios = np.tan(chart.encode(CHART, "ratio")) * chart.sizes / chart.sizes[1]
    np.testing.assert_allclose(ratios, CHART / CHART[:, [1]], atol=1e-12)


def test_the_three_airline_cases(diagnoser):
    assert diagnoser.predict(AIRLINE_CASES).tolist() == [7, 7, 1]
    assert diagnoser.runner_up(AIRLINE_CASES[:2]).tolist() == [2, 2]  # which correlates with 7 at 0.994


@pytest.mark.parametrize("severity", [0.5, 1, 30])
def test_severity_does_not_matter(diagnoser, severity):
    np.testing.assert_array_equal(diagnoser.predict(severity * CHART), FAULTS)


def test_ratios_cannot_tell_opposites_apart_but_the_vote_can(diagnoser):
    assert diagnoser.accuracies_["ratio", "deltas"] < 0.7
    X, y = diagnoser.sample(200, random_state=5)
    right = pd.Series(diagnoser.predict(X) == y).groupby(y).mean()
    assert right.mean() > 0.9
    assert right[0] >= 0.99


def test_no_change_in_fuel_flow_divides_nothing_by_zero(diagnoser):
    assert np.isfinite(diagnoser.predict_proba([[15, 0, 1, 1], [0, 0, 0, 0], [3, 3, 3, 3]])).all()


@pytest.mark.parametrize(
    ("faults", "normal", "expected"),
    [(["a", "b"], "ok", "ok"), (["a", "b"], None, "no fault"), ([1, 2], None, -1), ([1, 2], "ok", "ok")],
)
def test_deltas_near_zero_are_no_fault(faults, normal, expected):
    model = FingerprintDiagnoser(normal=normal, random_state=0).fit(CHART[[0, 6]], faults)
    assert model.predict([[0, 0, 0, 0], [0.3, 0.02, 0, 0.01], CHART[6]]).tolist() == [expected, expected, faults[1]]


@pytest.mark.parametrize(
    "chart",
    [[[1], [-1]], [[1, 0], [0, 1], [1, 1]], [[5e5, 0.01, 0], [5e5, 0, 2], [0, 0.01, 2], [5e5, -0.01, 0]], np.eye(7)],
)
def test_any_chart(chart):
    names = [f"fault {number}" for number in range(len(chart))]
    model = FingerprintDiagnoser(normal="ok", rows_per_fault=60, random_state=0).fit(chart, names)
    assert model.predict(1.5 * np.array(chart)).tolist() == names


def test_a_chart_of_one_fault_with_its_healthy_row():
    model = FingerprintDiagnoser(normal="ok").fit([[0, 0], [2, 1]], ["ok", "leak"])
    assert model.predict([[0.01, 0], [4, 2]]).tolist() == ["ok", "leak"]


def test_bad_charts_and_options_are_explained():
    with pytest.raises(ValueError, match=r"\['b'\] are all zero"):
        FingerprintDiagnoser().fit([[1, 2], [0, 0]], ["a", "b"])
    with pytest.raises(ValueError, match=r"columns \['EGT', 'FF', 'N2', 'N1'\]; got 'fuel'"):
        FingerprintDiagnoser(reference="fuel").fit(PW4000, FAULTS)
    with pytest.raises(ValueError, match="encodings must be some of"):
        FingerprintDiagnoser(encodings=["cosine"]).fit(PW4000, FAULTS)


def test_deltas_that_fit_no_row_are_none_of_the_faults(diagnoser):
    strangers = [[0, 0, 9, 9], [0, 0, -3, 0], [17, 1.4, -6, 1], [2, -40, 30, 0]]
    assert diagnoser.predict(strangers).tolist() == [-2] * 4
    assert diagnoser.unexplained([*strangers, [0, 0, 0, 0], *AIRLINE_CASES]).tolist() == [True] * 4 + [False] * 4
    assert diagnoser.unexplained(diagnoser.sample(200, random_state=5)[0]).mean() < 0.005


@pytest.mark.parametrize("normal", ["ok", None])
def test_a_chart_of_one_fault_does_not_name_its_opposite(normal):
    model = FingerprintDiagnoser(normal=normal, rows_per_fault=30).fit([[2, 1], [0, 9]], ["leak", normal or "rub"])
    assert model.predict([[-4, -2], [4, 2]]).tolist() == ["unusual", "leak"]
