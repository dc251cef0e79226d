"""FaultClassifier beside five peers on seven public tables: python -m benchmarks.tables (about five CPU-minutes)."""

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.datasets import TABLES, table
from benchmarks.report import publish
from wearline.estimators import FaultClassifier
from wearline.metrics import false_alarm_rate, minority_f1, minority_gmean

SEEDS = range(5)
BUDGET = 0.02
OURS, BUDGETED = "FaultClassifier", f"FaultClassifier, {BUDGET:.0%} budget"


def split(name, seed):
    X, y = table(name)
    return train_test_split(X, y, test_size=0.3, random_state=seed, stratify=y)


def peers(y, seed):
    """Give the five peers, each as a pipeline of a step `before` and a `model`."""
    smote = SMOTE(k_neighbors=min(5, np.bincount(y).min() - 1), random_state=seed)
    steps = {
        "RF": (None, RandomForestClassifier(300, random_state=seed)),
        "SMOTE+RF": (smote, RandomForestClassifier(300, random_state=seed)),
        "BalancedRF": (None, BalancedRandomForestClassifier(300, random_state=seed)),
        "LightGBM": (None, LGBMClassifier(class_weight="balanced", random_state=seed, n_jobs=1, verbose=-1)),
        "SVC": (StandardScaler(), SVC(class_weight="balanced", random_state=seed)),
    }
    return {name: Pipeline([("before", before), ("model", model)]) for name, (before, model) in steps.items()}


def measure(name, seed):
    X_train, X_test, y_train, y_test = split(name, seed)
    models = peers(y_train, seed) | {OURS: FaultClassifier(random_state=seed, n_jobs=1)}
    if name == "ai4i":
        models[BUDGETED] = FaultClassifier(max_false_alarm_rate=BUDGET, random_state=seed, n_jobs=1)
    rows = []
    for label, model in models.items():
        verdicts = model.fit(X_train, y_train).predict(X_test)
        scores = {
            "Ga": minority_gmean(y_test, verdicts),
            "Fa": minority_f1(y_test, verdicts),
            "false alarms": false_alarm_rate(y_test, verdicts, normal=np.bincount(y_test).argmax()),
        }
        rows.append({"table": name, "model": label, **scores})
    return rows


def main():
    runs = Parallel(-1)(delayed(measure)(name, seed) for name in TABLES for seed in SEEDS)
    results = pd.DataFrame([row for run in runs for row in run])
    unbudgeted = results[results["model"] != BUDGETED]
    ga = unbudgeted.pivot_table("Ga", "table", "model", sort=False)
    ga.loc["**mean Ga**"] = ga.mean()
    for score in ("Fa", "false alarms"):
        ga.loc[f"mean {score}"] = unbudgeted.groupby("model")[score].mean()
    publish("diagnosis.md", "tables", ga.reset_index())
    ai4i = results[results["table"] == "ai4i"].groupby("model", sort=False)
    columns = {"Ga": ("Ga", "mean"), "sd of Ga": ("Ga", "std"), "Fa": ("Fa", "mean")}
    columns |= {"false alarms": ("false alarms", "mean"), "in the worst split": ("false alarms", "max")}
    summary = ai4i.agg(**columns)
    summary = summary.assign(**{name: summary[name].map("{:.2%}".format) for name in summary.columns[-2:]})
    publish("diagnosis.md", "budget", summary.reset_index())


if __name__ == "__main__":
    main()
