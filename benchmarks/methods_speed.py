"""Time the published methods beside their peers, on one core each. Name some of forest, twin and boosted."""

import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.report import best_of, publish
from wearline.estimators import BalancedForestClassifier, BoostedSVC, TwinSVC
from wearline.metrics import minority_gmean


def split(X, y, test_size=0.3):
    train, test, labels, truth = train_test_split(X, y, test_size=test_size, stratify=y, random_state=0)
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), scaler.transform(test), labels, truth


def seconds(work):
    return best_of(work, repeats=1)


def ratio(ours, theirs):
    return f"{theirs / ours:.1f}x ({ours * 1000:,.{2 if ours < 0.01 else 0}f} ms)"


def forest():
    rows = []
    for name in "steel", "ann_thyroid", "ai4i":
        X, test, y, truth = split(*datasets.table(name))
        many = test[np.random.default_rng(0).integers(len(test), size=100_000)]
        models = BalancedForestClassifier(300, random_state=0), BalancedRandomForestClassifier(300, random_state=0)
        row = {"data": name, "fit": ratio(*(best_of(partial(model.fit, X, y), 2) for model in models))}
        row["one row"] = ratio(*(best_of(partial(model.predict_proba, test[:1]), 20) for model in models))
        row["100,000 rows"] = ratio(*(best_of(partial(model.predict, many), 2) for model in models))
        row["their probabilities"] = ratio(*(seconds(partial(model.predict_proba, many)) for model in models))
        row["Ga"], row["the peer's"] = (minority_gmean(truth, model.predict(test)) for model in models)
        rows.append(row)
    publish("methods.md", "forest-speed", pd.DataFrame(rows))


def twin():
    TwinSVC().fit(*make_classification(600, random_state=0))  # compiles
    rows = []
    for name, options in {
        "10 features, 10% of labels random": {"n_features": 10, "n_informative": 6, "flip_y": 0.1},
        "20 features, 10% of labels random": {"n_features": 20, "n_informative": 10, "flip_y": 0.1},
        "20 features, close classes": {"n_features": 20, "n_informative": 10, "class_sep": 0.5},
    }.items():
        X, test, y, truth = split(*make_classification(30_000, random_state=7, **options), test_size=10_000)
        models = TwinSVC(random_state=0), SVC()
        row = {"data": name, "fit": ratio(*(seconds(partial(model.fit, X, y)) for model in models))}
        row["accuracy"], row["the peer's"] = (model.score(test, truth) for model in models)
        tracemalloc.start()
        models[0].fit(X, y)
        rows.append({**row, "peak of arrays, MB": tracemalloc.get_traced_memory()[1] // 10**6})
        tracemalloc.stop()
    publish("methods.md", "twin-speed", pd.DataFrame(rows))


def boosted():
    rows = []
    for name in "steel", "ann_thyroid", "ai4i":
        X, test, y, truth = split(*datasets.table(name))
        ours = BoostedSVC(20, random_state=0)
        # AdaBoost's weights sum to 1, so the peer needs C times the rows to fit the same machines.
        machine = SVC(C=ours.C * len(X), gamma=1 / (2 * X.shape[1]))
        peer = AdaBoostClassifier(machine, n_estimators=20, learning_rate=ours.learning_rate, random_state=0)
        balanced = 1 / np.bincount(y)[y]
        times = best_of(partial(ours.fit, X, y), 2), seconds(partial(peer.fit, X, y, balanced))
        row = {"data": name, "rounds": f"{len(ours.machines_)} and {len(peer.estimators_)}", "fit": ratio(*times)}
        row["Ga"], row["the peer's"] = (minority_gmean(truth, model.predict(test)) for model in (ours, peer))
        rows.append(row)
    publish("methods.md", "boosted-speed", pd.DataFrame(rows))


if __name__ == "__main__":
    comparisons = {"forest": forest, "twin": twin, "boosted": boosted}
    with threadpool_limits(1):
        for chosen in sys.argv[1:] or comparisons:
            comparisons[chosen]()
