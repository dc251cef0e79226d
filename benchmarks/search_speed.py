"""FaultClassifier against a grid search over the five peers, on every core: python -m benchmarks.search_speed."""

import time

import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks.report import best_of, publish
from benchmarks.tables import peers, split
from wearline.estimators import FaultClassifier
from wearline.metrics import minority_gmean

SETTINGS = {
    "RF": {"model__min_samples_leaf": [1, 3]},
    "SMOTE+RF": {"model__min_samples_leaf": [1, 3]},
    "BalancedRF": {"model__min_samples_leaf": [1, 3]},
    "LightGBM": {"model__num_leaves": [7, 31]},
    "SVC": {"model__C": [1, 10], "model__gamma": ["scale", 0.01]},
}


def grid_search(y, names=tuple(SETTINGS)):
    pipelines = peers(y, 0)
    grid = [{step: [part] for step, part in pipelines[name].steps} | SETTINGS[name] for name in names]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return GridSearchCV(pipelines["RF"], grid, scoring=make_scorer(minority_gmean), cv=folds, n_jobs=-1)


def seconds_to_fit(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def measure(name):
    X, X_test, y, y_test = split(name, 0)
    ours, grid, forest = FaultClassifier(random_state=0), grid_search(y), peers(y, 0)["BalancedRF"]["model"]
    ours_s, grid_s = seconds_to_fit(ours, X, y), seconds_to_fit(grid, X, y)
    forest.fit(X, y)
    row_s, forest_row_s = (best_of(lambda model=model: model.predict(X_test[:1]), 20) for model in (ours, forest))
    return {
        "table": name,
        "search": f"{ours_s:.1f} s",
        "grid search": f"{grid_s:.1f} s",
        "times as fast": f"{grid_s / ours_s:.1f}",
        "Ga": minority_gmean(y_test, ours.predict(X_test)),
        "grid search's Ga": minority_gmean(y_test, grid.predict(X_test)),
        "one row": f"{1000 * row_s:.2f} ms",
        "times the forest's speed": f"{forest_row_s / row_s:.0f}",
    }


def main():
    # Neither side pays for imports, compiling or starting its workers.
    X, _, y, _ = split("wine", 0)
    for model in FaultClassifier(random_state=0), grid_search(y, ["LightGBM", "SVC"]):
        model.fit(X, y)
    publish("diagnosis.md", "speed", pd.DataFrame([measure(name) for name in ("steel", "contraceptive", "ai4i")]))


if __name__ == "__main__":
    main()
