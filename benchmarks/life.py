"""Remaining life of the C-MAPSS test engines at their last cycle, beside a hand-built LightGBM model."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from benchmarks.datasets import cmapss
from benchmarks.report import publish
from wearline.estimators import RULRegressor
from wearline.metrics import interval_coverage, nasa_score

CAP = 125
PICKED = [f"sensor{number}" for number in (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)]


def hand_built(train, left, test):
    """Predict from picked sensors, scaled by the known regimes, with their moving means and slopes."""
    regimes = train[PICKED].groupby(train["setting1"].round().abs())

    def scaled(engines):
        regime = engines["setting1"].round().abs()
        return (engines[PICKED] - regimes.mean().loc[regime].to_numpy()) / regimes.std().loc[regime].to_numpy()

    health = Ridge().fit(scaled(train), left.clip(upper=CAP))

    def features(engines):
        values, unit, cycle = scaled(engines), engines["unit"], engines["cycle"]
        values["health"] = health.predict(values)
        baseline = values.groupby(unit).cumsum().div(cycle, axis=0).where(cycle <= 20).ffill()
        means = [values.groupby(unit).ewm(span=span).mean().droplevel(0) for span in (10, 30)]
        table = [cycle, baseline, *means, *(mean - baseline for mean in means)]
        for window in (20, 40, 80):
            mean, product = (
                part.groupby(unit).rolling(window, min_periods=1).mean().droplevel(0)
                for part in (values, values.mul(cycle, axis=0))
            )
            count = cycle.clip(upper=window)
            slope = (product - mean.mul(cycle - (count - 1) / 2, axis=0)).div((count**2 - 1).clip(lower=1) / 12, axis=0)
            table += [slope, mean + slope.mul((count - 1) / 2, axis=0) - baseline][: 1 + (window == 40)]
        return np.column_stack(table)

    options = {"min_child_samples": 60, "colsample_bytree": 0.3, "subsample": 0.7, "subsample_freq": 1, "max_bin": 63}
    model = LGBMRegressor(
        n_estimators=500, learning_rate=0.03, reg_lambda=10, extra_trees=True, n_jobs=1, verbose=-1, **options
    )
    return model.fit(features(train)[::2], left.clip(upper=CAP)[::2]).booster_.predict(features(test))


def scores(truth, estimates, ranges=None):
    capped, estimates = np.minimum(truth, CAP), estimates.clip(0, CAP)
    return {
        "RMSE": f"{root_mean_squared_error(capped, estimates):.2f}",
        "NASA score": f"{nasa_score(capped, estimates):.0f}",
        "RMSE, uncapped": f"{root_mean_squared_error(truth, estimates):.2f}",
        "NASA score, uncapped": f"{nasa_score(truth, estimates):.0f}",
        "90% range covers": "" if ranges is None else f"{interval_coverage(capped, ranges.clip(0, CAP)):.1%}",
        "mean width": "" if ranges is None else f"{np.diff(ranges.clip(0, CAP)).mean():.1f}",
    }


def main():
    rows = []
    for subset in ("FD001", "FD002"):
        train, test, truth = cmapss(subset)
        left = train.groupby("unit")["cycle"].transform("max") - train["cycle"]
        last = ~test["unit"].duplicated(keep="last").to_numpy()
        for name, options in {
            "`RULRegressor(horizon=125)`": {"horizon": CAP},
            "the same, learning its horizon": {},
            "the same, held to `fleet_curve`": {"horizon": CAP, "family": "fleet_curve"},
            "the same, held to `age`": {"horizon": CAP, "family": "age"},
        }.items():
            model = RULRegressor("unit", "cycle", **options).fit(train, left)
            found = scores(truth, model.predict(test)[last], model.predict_interval(test)[last])
            rows.append({"set": subset, "model": name, **found})
        peer = scores(truth, hand_built(train, left, test)[last])
        rows.append({"set": subset, "model": "hand-built LightGBM", **peer})
    publish("life.md", "cmapss", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
