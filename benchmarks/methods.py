"""Rerun each paper's experiment, and write the tables and pictures of docs/methods.md.

Name some experiments to run only those: python -m benchmarks.methods cloud trend
"""

import sys

from benchmarks import methods_boosting, methods_imbalance, methods_monitoring

EXPERIMENTS = {
    "forest": methods_imbalance.forest_on_tables,
    "vibration": methods_imbalance.forest_on_vibration,
    "cloud": methods_imbalance.cloud,
    "steel": methods_monitoring.steel,
    "monitor": methods_monitoring.monitor,
    "fingerprints": methods_boosting.fingerprints,
    "coa": methods_boosting.coa,
    "trend": methods_monitoring.trend,
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(EXPERIMENTS)
    if not set(names) <= set(EXPERIMENTS):
        raise SystemExit(f"The experiments are {', '.join(EXPERIMENTS)}.")
    for name in names:
        EXPERIMENTS[name]()
