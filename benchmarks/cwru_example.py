"""The CWRU example through the whole pipeline, for ten split seeds: python -m benchmarks.cwru_example"""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd

from benchmarks.datasets import unpacked
from benchmarks.harness import ROOT, scratch_with_prefect
from benchmarks.report import publish
from wearline.data.workspace import Workspace
from wearline.pipeline.retrain import Retraining
from wearline.registry.index import Index

# There is only one healthy bearing, so to hold out whole bearings its two records count as two machines.
UNSEEN = "file,asset\n97.mat,normal at 0 hp\n99.mat,normal at 2 hp\n"


def ingested(folder, published, sheet):
    from wearline.flows import pipeline

    shutil.copytree(ROOT / "examples" / "cwru", folder)
    subprocess.run([sys.executable, "load.py", published], cwd=folder, check=True)
    (folder / "store/records/bearings/recordings-2.csv").write_text(sheet)
    pipeline.ingest(str(folder))
    return folder


def first_version(folder, seed, settings):
    copy = shutil.copytree(folder, folder.with_name(f"{folder.name}-{seed}"), ignore=shutil.ignore_patterns("inbox"))
    toml = copy / "wearline.toml"
    toml.write_text(toml.read_text().replace('split_by = "recording"', f"seed = {seed}\n{settings}"))
    fleet = Workspace.open(copy).fleet("bearings")
    Retraining(fleet).retrain("fault")
    return Index.load(fleet, "fault").versions[0]


if __name__ == "__main__":
    rows = []
    with scratch_with_prefect() as scratch:
        (scratch / "published").mkdir()
        for name, data in unpacked("cwru"):
            (scratch / "published" / name).write_bytes(data)
        for title, sheet, settings in (
            ("By recording, as shipped", "file,asset\n", 'split_by = "recording"'),
            ("By bearing", UNSEEN, 'split_by = "asset"\ngate.min_units = 1'),
        ):
            folder = ingested(scratch / str(len(rows)), scratch / "published", sheet)
            versions = [first_version(folder, seed, settings) for seed in range(10)]
            scores = [version.metrics["minority_gmean"] for version in versions]
            decisions = pd.Series([version.decision for version in versions]).value_counts()
            said = ", ".join(f"{count} {decision}" for decision, count in decisions.items())
            rows.append((title, float(np.median(scores)), min(scores), max(scores), said))
    table = pd.DataFrame(rows, columns=["Split", "Median Ga", "Lowest", "Highest", "The gate"])
    publish("../examples/cwru/README.md", "cwru", table)
