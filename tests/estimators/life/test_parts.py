"""The parts of `RULRegressor`, each against an answer from outside."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.models.life.plant import fleet
from wearline.estimators.life._choice import simplest_good
from wearline.estimators.life._columns import LifeColumns
from wearline.estimators.life._modes import fit_curves
from wearline.estimators.life._ranges import _kaplan_meier
from wearline.estimators.life._survival import AgeSurvival
from wearline.estimators.life._trees import _MEMORIES, _follow_lines


def test_survival_recovers_a_weibull_of_which_half_the_lives_are_unfinished():
    truth, random = stats.weibull_min(3, scale=100), np.random.default_rng(0)
    lives, stops = truth.rvs(3000, random_state=random), random.uniform(0, 180, 3000)
    survival = AgeSurvival().fit(np.minimum(lives, stops), lives <= stops, 50)
    ages = np.array([0.0, 60, 120])
    for level in (0.05, 0.5, 0.95):
        np.testing.assert_allclose(survival.quantile(ages, level), truth.isf(truth.sf(ages) * (1 - level)) - ages, 0.08)
    older = lives[lives > 60]
    assert survival.estimate(ages)[1] == pytest.approx(np.average(np.minimum(older - 60, 50), weights=1 / older), 0.03)


def test_survival_ranges_hold_with_three_failures():
    lives = stats.weibull_min(2, scale=100).rvs((300, 4), random_state=0)
    fits = [AgeSurvival().fit(row[:3], np.ones(3, bool), 50) for row in lives]
    ranges = np.array([[fit.quantile(np.zeros(1), level)[0] for level in (0.05, 0.95)] for fit in fits])
    assert 0.85 < np.mean((ranges[:, 0] < lives[:, 3]) & (lives[:, 3] < ranges[:, 1])) < 0.97


def test_kaplan_meier_quantiles_match_scipy():
    random = np.random.default_rng(0)
    values, failed = np.sort(random.exponential(size=200)), random.random(200) < 0.7
    curve = stats.ecdf(stats.CensoredData.right_censored(values, ~failed)).cdf
    levels = np.array([0.05, 0.5, 0.8])
    expected = curve.quantiles[np.searchsorted(curve.probabilities, levels)]
    np.testing.assert_array_equal(_kaplan_meier(values, np.ones(200), failed, levels), expected)


def test_moving_lines_match_weighted_least_squares_on_uneven_times_with_gaps():
    random = np.random.default_rng(0)
    age, values = np.sort(random.uniform(0, 1, 60)), random.normal(size=60)
    values[::7] = np.nan
    found = np.full((60, 1, 1 + 3 * len(_MEMORIES)), np.nan)
    state = np.zeros((1, 4 + 5 * len(_MEMORIES)))
    _follow_lines(values[:, None].copy(), age, np.array([0, 60]), np.ones(60, bool), state, found)
    x, y = (age - age[-1])[~np.isnan(values)], values[~np.isnan(values)]
    for index, memory in enumerate(_MEMORIES):
        design, weights = np.column_stack([np.ones(len(x)), x]), np.exp(x / memory)
        gram = design.T * weights @ design + np.diag([0, 0.02 * weights.sum() * memory**2])
        expected = np.linalg.solve(gram, design.T * weights @ y)
        np.testing.assert_allclose(found[-1, 0, 1 + 3 * index :][:2], expected, rtol=1e-6)


def test_the_fleet_curves_running_sums_give_the_exact_gaussian_posterior():
    frame, left = fleet(10, noise=0.1)
    lives = LifeColumns("asset", "time").learn(frame, left)
    lives = replace(lives, signals=lives.numbers("heat")[:, None] - 46)
    curve = fit_curves(lives, AgeSurvival().fit(lives.ends, lives.failed, 60), 60, 60)
    one = lives.take((lives.life == 0) & (lives.age < 80) & (lives.age % 3 == 0))
    found = curve.follow(one, np.ones(len(one), bool), np.zeros((1, curve.state_size)))

    seen, now = (one.signals @ curve.rotation)[:, 0], one.age[-1]
    start, both, rise = curve.scatter[:, 0]
    prior, weights = stats.multivariate_t(curve.centre, np.linalg.inv(curve.precision), df=6), []
    for lead in curve.leads:
        weights.append(0)
        for rate in curve.rates:
            shape = np.log([rate, now + lead])
            design = np.column_stack([np.ones(len(one)), np.exp(rate * (one.age - now - lead))])
            mean = design @ (curve.levels + (shape - curve.centre) @ curve.slopes)
            cov = design @ [[start, both], [both, rise]] @ design.T + np.eye(len(one))
            weights[-1] += stats.multivariate_normal.pdf(seen, mean, cov) * prior.pdf(shape) * lead**0.5 / (now + lead)
    assert found[-1, 0] == pytest.approx(np.average(np.minimum(curve.leads, 60), weights=weights), rel=1e-5)


def test_a_richer_family_must_win_by_more_than_chance():
    simple = np.array([10.0, 20, 30, 40])
    assert simplest_good(np.array([simple, simple + np.array([-9, 8, -7, 6])])) == 0
    assert simplest_good(np.array([simple, simple - 3])) == 1


def test_thinning_keeps_short_lives_whole_and_every_last_row():
    frame, left = fleet(6)
    frame = frame[(frame["asset"] != "P0-0") | (frame["time"] <= 10)]
    lives = LifeColumns("asset", "time").learn(frame, left[frame.index])
    kept = lives.thinned(160)
    assert kept[lives.bounds[1:] - 1].all()
    np.testing.assert_allclose(lives.take(kept).sizes, [10, 30, 30, 30, 30, 30], atol=1)
