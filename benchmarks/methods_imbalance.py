"""The experiments of the balanced-forest paper and the cloud-model paper."""

from collections import defaultdict
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler

from benchmarks import datasets, methods_pictures
from benchmarks.report import publish
from wearline.estimators import BaggedELMClassifier, BalancedForestClassifier, CloudSampler, ELMClassifier
from wearline.features import WaveformFeatures, cut_windows, resample, wavelet_packet_energy
from wearline.metrics import minority_f1, minority_gmean, minority_precision

TREES = 200


def forests(y, seed):
    smote = SMOTE(k_neighbors=min(5, np.unique(y, return_counts=True)[1].min() - 1), random_state=seed)
    return {
        "plain forest": RandomForestClassifier(TREES, random_state=seed),
        "SMOTE + forest": make_pipeline(smote, RandomForestClassifier(TREES, random_state=seed)),
        "balanced, one feature": BalancedForestClassifier(TREES, max_features=1, random_state=seed),
        "balanced, square root": BalancedForestClassifier(TREES, random_state=seed),
    }


def compare_forests(splits, normal=None):
    """Give each forest's mean Ga / Fa / Pa, with the best of each in bold."""
    scores = defaultdict(list)
    for seed, (X, fresh, y, truth) in enumerate(splits):
        for name, model in forests(y, seed).items():
            said = model.fit(X, y).predict(fresh)
            scores[name].append(
                [m(truth, said, normal=normal) for m in (minority_gmean, minority_f1, minority_precision)]
            )
    means = np.mean(list(scores.values()), axis=1).round(3)
    cells = np.where(means == means.max(axis=0), np.char.mod("**%.3f**", means), np.char.mod("%.3f", means))
    return dict(zip(scores, map(" / ".join, cells), strict=True))


def forest_on_tables():
    rows = []
    for name in "new_thyroid", "ann_thyroid", "vowel", "contraceptive", "wine":
        X, y = datasets.table(name)
        if name == "vowel":
            kept = draw(y, {0: 90} | dict.fromkeys(range(1, 11), 15), np.random.default_rng(0))
            X, y = X[kept], y[kept]
        splits = (train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed) for seed in range(10))
        rows.append({"data": name, **compare_forests(splits)})
    publish("methods.md", "forest", pd.DataFrame(rows))


def draw(labels, sizes, rng):
    return np.concatenate([rng.choice(np.flatnonzero(labels == c), n, replace=False) for c, n in sizes.items()])


@cache
def bearing_windows():
    """Give CWRU's windows of 1,024 samples at 12 kHz, and a row of facts for each."""
    sheet = datasets.cwru().query("fault_size_in < 0.025")
    cut = [cut_windows(resample(row.signal[None], row.sample_rate_hz, 12_000), 1024) for row in sheet.itertuples()]
    facts = sheet.drop(columns="signal").iloc[np.repeat(np.arange(len(sheet)), [len(part) for part in cut])]
    windows = np.vstack(cut)[:, 0]
    return windows - windows.mean(axis=1, keepdims=True), facts.reset_index(drop=True)


def forest_on_vibration():
    windows, facts = bearing_windows()
    X, y, train = wavelet_packet_energy(windows), facts["label"].to_numpy(str), facts["load_hp"].to_numpy() >= 2
    rows = []
    for ratio in 20, 15, 10, 5:
        sizes = dict.fromkeys(np.unique(y), round(118 / ratio)) | {"normal": 118}
        drawn = (draw(np.where(train, y, ""), sizes, np.random.default_rng(seed)) for seed in range(10))
        splits = ((X[chosen], X[~train], y[chosen], y[~train]) for chosen in drawn)
        rows.append({"healthy : fault": f"{ratio} : 1", **compare_forests(splits, "normal")})
    publish("methods.md", "vibration", pd.DataFrame(rows))


def cloud():
    windows, facts = bearing_windows()
    values, names = WaveformFeatures(12_000, denoise=True, channels=["drive"]).named(windows)
    features = pd.DataFrame(values, columns=[name.removeprefix("drive.") for name in names])
    features = features.filter(regex="^(?!packet|band|modulation|envelope)")
    y, train = facts["label"].to_numpy(str), facts["load_hp"].to_numpy() >= 2
    faults = sorted(set(y) - {"normal"})
    outer = features[train & (y == faults[-1])]
    pair = ["spread_hz", "rms_db"]
    methods_pictures.cloud(outer["skewness"], features.loc[y == "normal", pair], outer[pair].sample(24, random_state=0))

    used = facts["fault_size_in"].isin([0, 0.014]).to_numpy()
    X, test = features.to_numpy(), used & ~train
    as_in_paper = {"n_hidden": 10, "alpha": 0, "class_weight": None}
    scores = defaultdict(list)
    cuts = [*combinations(faults, 1), *combinations(faults, 2)] * 5
    for (seed, cut), form in product(enumerate(cuts), [None, "paper", "clustered"]):
        sizes = dict.fromkeys(np.unique(y), 60) | dict.fromkeys(cut, 5)
        chosen = draw(np.where(used & train, y, ""), sizes, np.random.default_rng(seed))
        sampler = CloudSampler(form=form, target_size=60, random_state=seed) if form else "passthrough"
        for name, model in {
            "6-NN": KNeighborsClassifier(6),
            "network of 12 nodes": MLPClassifier([12], solver="lbfgs", alpha=0.01, max_iter=1000, random_state=seed),
            "ELM of 10 nodes": ELMClassifier(**as_in_paper, random_state=seed),
            "30 bagged ELMs of 10 nodes": BaggedELMClassifier(**as_in_paper, random_state=seed),
            "`ELMClassifier()`": ELMClassifier(random_state=seed),
        }.items():
            pipeline = make_pipeline(MinMaxScaler((-1, 1)), sampler, model).fit(X[chosen], y[chosen])
            scores[name, f"`{form}` cloud" if form else "no sampler"].append(pipeline.score(X[test], y[test]))
    table = pd.Series({key: np.mean(value) for key, value in scores.items()}).unstack(sort=False)
    publish("methods.md", "cloud", table.rename_axis("accuracy of").reset_index())
