"""Detection on the Tennessee Eastman process, beside the usual peers."""

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from benchmarks.datasets import tennessee_eastman
from benchmarks.report import publish
from wearline.estimators import AnomalyDetector, PCAMonitor

FAULTS = [1, 2, 3, 4, 5, 7, 10, 11, 13, 14, 19, 21]
ONSET = 160
OURS = "`AnomalyDetector`"


def one_life(rows):
    return {"lives": np.zeros(len(rows))}


def lagged(rows, lags):
    padded = np.vstack([rows[:1]] * lags + [rows])
    return np.hstack([padded[lags - lag : len(padded) - lag] for lag in range(lags + 1)])


def detectors(training, calibration):
    """Yield each detector's name, and a function from a run to its alarms."""
    ours = AnomalyDetector().fit(training, **one_life(training)).calibrate(calibration, **one_life(calibration))
    yield OURS, lambda run: ours.predict(run, **one_life(run)) < 0
    alone = AnomalyDetector().fit(training, **one_life(training))
    yield f"{OURS}, limits from `d00` alone", lambda run: alone.predict(run, **one_life(run)) < 0
    for name, components, lags in [
        ("PCA, 11 components", 11, 0),
        ("PCA, 31 components", 31, 0),
        ("PCA, all components", None, 0),
        ("Dynamic PCA, all components, two lags", None, 2),
    ]:
        pca = PCAMonitor(components).fit(lagged(training, lags)[lags:]).calibrate(lagged(calibration, lags)[lags:])
        yield name, lambda run, pca=pca, lags=lags: pca.predict(lagged(run, lags)) < 0
    for peer in (IsolationForest(random_state=0), OneClassSVM(), LocalOutlierFactor(novelty=True)):
        model = make_pipeline(StandardScaler(), peer).fit(training)
        limit = np.quantile(model.score_samples(calibration), 0.01)
        yield f"`{type(peer).__name__}`", lambda run, model=model, limit=limit: model.score_samples(run) < limit


def main():
    runs, summary, by_fault = [tennessee_eastman(f"d{fault:02}_te") for fault in FAULTS], [], []
    for name, alarms in detectors(tennessee_eastman("d00"), tennessee_eastman("d00_te")):
        flagged = np.array([alarms(run) for run in runs])
        summary.append([name, f"{flagged[:, ONSET:].mean():.1%}", f"{flagged[:, :ONSET].mean():.1%}"])
        if name in (OURS, "PCA, 31 components") or name.startswith("Dynamic"):
            by_fault.append([name, *(f"{100 * share:.0f}" for share in flagged[:, ONSET:].mean(axis=1))])
    publish("anomaly.md", "tennessee-eastman", pd.DataFrame(summary, columns=["Detector", "Detection", "False alarms"]))
    publish("anomaly.md", "by-fault", pd.DataFrame(by_fault, columns=["Detection by fault, %", *map(str, FAULTS)]))


if __name__ == "__main__":
    main()
