"""EnergyFaultDetector's flags on a table of running rows: python peer_fault_detector.py INPUT OUTPUT

It runs in an environment of its own, with Python 3.12 and energy-fault-detector 0.8.1. Each asset gets a
detector with the quick-start settings, fitted on the rows marked `is_normal` before each of `FIT_DAYS`.
"""

import sys
from itertools import pairwise

import keras
import pandas as pd
from energy_fault_detector import FaultDetector
from energy_fault_detector.config import generate_quickstart_config

FIT_DAYS = (30, 60, 120, 180, 270, 360, 10_000)

keras.utils.set_random_seed(0)
rows = pd.read_csv(sys.argv[1], parse_dates=["time"])
flags = []
for asset, history in rows.groupby("asset"):
    history = history.set_index("time")
    signals = history.drop(columns=["asset", "is_normal"])
    for start, end in pairwise(rows["time"].min() + pd.to_timedelta(FIT_DAYS, "D")):
        detector = FaultDetector(config=generate_quickstart_config())
        detector.fit(signals[:start], history["is_normal"][:start], save_models=False)
        result = detector.predict(signals[(signals.index > start) & (signals.index <= end)])
        flags.append(result.predicted_anomalies.squeeze().rename("is_flagged").reset_index().assign(asset=asset))
pd.concat(flags).to_csv(sys.argv[2], index=False)
