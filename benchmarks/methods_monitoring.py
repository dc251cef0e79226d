"""The experiments on process monitoring, the twin SVM and the RMS trend."""

import time
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import datasets, life_femto, methods_pictures
from benchmarks.datasets import tennessee_eastman
from benchmarks.report import publish
from wearline.estimators import DegradationTrend, MonitoredTwinSVC, PCAMonitor, TwinSVC

FAULTS = [1, 2, 3, 4, 5, 7, 10, 11, 13, 14, 19, 21]
ONSET = 160  # the row at which each test file's fault begins


def steel():
    X, y = datasets.table("steel")
    TwinSVC().fit(X[::20], y[::20])  # compiles
    results = defaultdict(list)
    for seed in range(20):
        train, test, labels, truth = train_test_split(X, y, test_size=800, random_state=seed)
        for name, steps in {
            "weighted k-NN": [KNeighborsClassifier(weights="distance")],
            "PCA + k-NN": [PCA(0.9), KNeighborsClassifier()],
            "PCA + SVM": [PCA(0.9), SVC()],
            "PCA + twin SVM as published": [PCA(0.9), TwinSVC(n_centers=None, distance="geometric", random_state=seed)],
            "PCA + `TwinSVC()`": [PCA(0.9), TwinSVC(random_state=seed)],
            "SVM": [SVC()],
            "`TwinSVC()`": [TwinSVC(random_state=seed)],
        }.items():
            start = time.process_time()
            accuracy = make_pipeline(StandardScaler(), *steps).fit(train, labels).score(test, truth)
            results[name].append([accuracy, time.process_time() - start])
    rows = [
        [name, f"{np.mean(runs, axis=0)[0]:.3f} ± {np.std(runs, axis=0, ddof=1)[0]:.3f}", np.median(runs, axis=0)[1]]
        for name, runs in results.items()
    ]
    publish("methods.md", "steel", pd.DataFrame(rows, columns=["model", "accuracy", "CPU seconds to fit and test"]))


def monitor():
    healthy, tests = tennessee_eastman("d00"), np.array([tennessee_eastman(f"d{n:02}_te") for n in FAULTS])
    before, after = np.vstack(tests[:, :ONSET]), np.vstack(tests[:, ONSET:])
    theoretical = PCAMonitor().fit(healthy)
    calibrated = PCAMonitor().fit(healthy).calibrate(tennessee_eastman("d00_te"))
    rows = []
    for limits, model in ("theoretical", theoretical), ("calibrated", calibrated):
        for rule in "both", "either":
            alarms = [np.mean(model.set_params(rule=rule).predict(part) == -1) for part in (before, after)]
            rows.append([f"`PCAMonitor`, {limits} limits", rule, *alarms, ""])
    known = [tennessee_eastman(f"d{n:02}") for n in FAULTS]
    labels = np.repeat([0, *FAULTS], [len(part) for part in (healthy, *known)])
    chain = MonitoredTwinSVC(normal=0, random_state=0).fit(np.vstack([healthy, *known]), labels)
    said = chain.predict(after)
    named = np.mean(said == np.repeat(FAULTS, tests.shape[1] - ONSET))
    rows.append(["`MonitoredTwinSVC`", "either", np.mean(chain.predict(before) != 0), np.mean(said != 0), named])
    columns = ["model", "rule", "false alarms", "faulty rows detected", "and named rightly"]
    publish("methods.md", "monitor", pd.DataFrame(rows, columns=columns))
    statistics = theoretical.statistics(tests[FAULTS.index(11)])
    methods_pictures.control_charts(statistics, theoretical.limits_, calibrated.limits_, ONSET)


def trend():
    recordings = life_femto.bearings().sort_values(["bearing", "age"], ignore_index=True)
    frame = recordings[["bearing"]].assign(
        minutes=recordings["age"] / 60, rms=10 ** (recordings["horizontal.rms_db"] / 20)
    )
    left = frame.groupby("bearing")["minutes"].transform("max") - frame["minutes"]
    rows = []
    for name, bearing in frame.groupby("bearing"):
        others = frame["bearing"] != name
        model = DegradationTrend(asset="bearing", time="minutes").fit(frame[others], left[others])
        low, high = model.predict_interval(bearing).T
        level = model.describe(bearing)["level"]
        bearing = bearing.assign(left=left, estimate=model.predict(bearing), low=low, high=high, level=level)
        if name == "1_1":
            methods_pictures.trend(bearing, model.failure_level_)
        judged = bearing.dropna(subset="estimate")
        errors = (judged["estimate"] - judged["left"]).abs()
        last = errors[judged["left"] <= bearing["left"].max() / 10]
        minutes = [bearing["left"].max(), judged["left"].max(), errors.mean(), last.mean()]
        held = judged["left"].between(judged["low"], judged["high"]).mean()
        rows.append([name, *(f"{value:.0f}" for value in minutes), f"{held:.0%}"])
    columns = [
        "bearing",
        "life",
        "left at the first estimate",
        "mean error",
        "in the last tenth of life",
        "90% range held",
    ]
    publish("methods.md", "trend", pd.DataFrame(rows, columns=columns))
