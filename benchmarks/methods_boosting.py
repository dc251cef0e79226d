"""The experiments of the two boosting papers: engine fingerprints, and small imbalanced samples."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks.report import publish
from wearline.estimators import COABoostClassifier, FingerprintDiagnoser
from wearline.metrics import minority_gmean

# The eight rows of the PW4000 chart that Cao, Gao and Xue print, by fault number, and their three cases.
PW4000 = pd.DataFrame.from_dict(
    {
        1: [-17.0, -1.4, -1.0, -1.0],
        2: [17.0, 1.4, 1.0, 1.0],
        3: [2.0, -2.2, -0.1, -0.1],
        4: [-2.0, 2.2, 0.1, 0.1],
        5: [0.0, 2.4, 0.0, 0.0],
        6: [0.0, -2.4, 0.0, 0.0],
        7: [12.0, 1.6, 0.0, 0.0],
        24: [-2.0, -2.1, 0.7, -1.7],
    },
    orient="index",
    columns=["EGT", "FF", "N2", "N1"],
)
AIRLINE_CASES = np.array([[22, 2.8, 1, 0.2], [8, 1, 0, -0.2], [-50.3, -1.13, -2.7, -22.57]])


def fingerprints():
    chart, faults = PW4000.to_numpy(), PW4000.index.to_numpy()
    combined = FingerprintDiagnoser(random_state=0).fit(chart, faults)
    X, y = combined.sample(500, random_state=100)
    variants = {
        f"{encoding}, noise on {kind}": {"encodings": [encoding], "noise_on": kind}
        for encoding, kind in combined.models_
    }
    rows = []
    for name, options in {**variants, "combined vote": {}}.items():
        single, boosted = (
            clone(combined).set_params(n_estimators=rounds, **options).fit(chart, faults) for rounds in (1, 20)
        )
        rows.append([name, single.score(X, y), boosted.score(X, y), boosted.predict(AIRLINE_CASES)])
    for name, scale in ("nearest row by cosine", 1), ("the same, columns scaled", combined.chart_.sizes):
        said, cases = (faults[cosine_similarity(d / scale, chart / scale).argmax(axis=1)] for d in (X, AIRLINE_CASES))
        rows.append([name, np.mean(said == y), "", cases])
    table = pd.DataFrame(rows, columns=["model", "accuracy, 1 round", "20 rounds", "airline cases"])
    table["airline cases"] = [", ".join(map(str, cases)) for cases in table["airline cases"]]
    publish("methods.md", "fingerprints", table)


def small_problem(seed):
    """Simulate two channels: 46 training rows and 1,000 test rows, 15% faulty, 2 to 4 deviations apart."""
    rng = np.random.default_rng(seed)
    angle, distance, spread = rng.uniform([0, 2, 0.7], [2 * np.pi, 4, 1.5])
    shift = distance * np.array([np.cos(angle), np.sin(angle)])
    return [
        (
            np.vstack([rng.normal(size=(healthy, 2)), rng.normal(shift, spread, (faulty, 2))]),
            np.repeat([0, 1], [healthy, faulty]),
        )
        for healthy, faulty in ((39, 7), (850, 150))
    ]


def coa():
    models = {"SVM": SVC(), "3-NN": KNeighborsClassifier(3), "AdaBoost of stumps": AdaBoostClassifier(random_state=0)}
    models["3-NN with balanced weights"] = COABoostClassifier(1)
    for trimming in "none", "static", "dynamic", "adaptive", "coa_literal", "coa":
        models[f"boosted, `{trimming}`"] = COABoostClassifier(trimming=trimming, random_state=0)
    for trimming in "none", "coa":
        model = COABoostClassifier(trimming=trimming, balanced=False, random_state=0)
        models[f"boosted, `{trimming}`, no class weights"] = model
    rows = []
    for name, model in models.items():
        scores, rounds = [], []
        for train, (X, y) in map(small_problem, range(100, 160)):
            said = model.fit(*train).predict(X)
            scores.append([minority_gmean(y, said), np.mean(said == y)])
            rounds.extend(getattr(model, "n_rounds_", []))
        rows.append([name, *np.mean(scores, axis=0), f"{np.mean(rounds):.1f}" if rounds else ""])
    publish("methods.md", "coa", pd.DataFrame(rows, columns=["model", "Ga", "accuracy", "rounds"]))
