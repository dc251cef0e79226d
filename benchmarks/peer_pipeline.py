"""Ingest as a competent engineer would write it from the same packages, with no orchestrator.

A process for each core fetches, hashes, decodes and measures chunks of files, and writes Parquet. Meanwhile the main
process imports Great Expectations, with which it then validates everything in one batch.

python -m benchmarks.peer_pipeline STORE waveform|table|floor
"""

import hashlib
import io
import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

RATE_HZ, WINDOW = 12000, 2048
STORE, KIND = sys.argv[1:3] if __name__ == "__main__" else ("", "")
BUCKET, _, PREFIX = STORE.removeprefix("s3://").partition("/")
ON_S3 = STORE.startswith("s3://")


@cache
def s3(_process):
    import boto3

    return boto3.client("s3")


def listing():
    if not ON_S3:
        return sorted((str(path), path.stat().st_size) for path in Path(STORE, "inbox").rglob("*.*"))
    pages = s3(os.getpid()).get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=f"{PREFIX}/inbox/")
    return [(item["Key"], item["Size"]) for page in pages for item in page.get("Contents", [])]


def fetch(keys):
    if not ON_S3:
        return [Path(key).read_bytes() for key in keys]
    client = s3(os.getpid())
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda key: client.get_object(Bucket=BUCKET, Key=key)["Body"].read(), keys))


def save(name, frame):
    if ON_S3:
        s3(os.getpid()).put_object(Bucket=BUCKET, Key=f"{PREFIX}/peer/{name}", Body=frame.to_parquet())
    else:
        Path(STORE, "peer").mkdir(exist_ok=True)
        frame.to_parquet(Path(STORE, "peer", name))


def decode(key, data):
    if key.endswith(".npy"):
        return np.load(io.BytesIO(data))
    return pyarrow.csv.read_csv(pa.BufferReader(data), pyarrow.csv.ReadOptions(use_threads=False))[0].to_numpy()


def only_decode(keys):
    return sum(len(decode(key, data)) for key, data in zip(keys, fetch(keys), strict=True))


def measure_chunk(keys):
    from benchmarks.peer_features import peer_features

    summaries, windows = [], []
    for key, data in zip(keys, fetch(keys), strict=True):
        signal = decode(key, data)
        summaries.append((key, hashlib.sha256(data).hexdigest(), len(signal), signal.std(), np.abs(signal).max()))
        windows.append(signal[: len(signal) // WINDOW * WINDOW].reshape(-1, 1, WINDOW))
    features = pd.DataFrame(peer_features(np.concatenate(windows), RATE_HZ, "g").astype(np.float32)).add_prefix("f")
    features["file"] = np.repeat(keys, list(map(len, windows)))
    save(f"windows-{summaries[0][1]}.parquet", features)
    return pd.DataFrame(summaries, columns=["file", "sha256", "samples", "std", "peak"])


def validate(frame, expectations):
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("files").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    assert batch.validate(gx.ExpectationSuite("checks", expectations)).success


def waveforms(work):
    files = listing()
    size = max(min(500, 2**25 // files[0][1], len(files) // 2), 1)
    chunks = [[key for key, _ in files[start : start + size]] for start in range(0, len(files), size)]
    with ProcessPoolExecutor() as pool:
        results = pool.map(work, chunks)
        if work is only_decode:
            return sum(results)
        from great_expectations.expectations import ExpectColumnValuesToBeBetween as Between

        ledger = pd.concat(results, ignore_index=True).drop_duplicates("sha256")
    limits = {"samples": (WINDOW, None), "std": (1e-9, None), "peak": (None, 1e15)}
    validate(ledger, [Between(column=name, min_value=low, max_value=high) for name, (low, high) in limits.items()])
    return save("ledger.parquet", ledger)


def table():
    def read():
        ((key, _),) = listing()
        (data,) = fetch([key])
        return hashlib.sha256(data).hexdigest(), pyarrow.csv.read_csv(pa.BufferReader(data)).to_pandas()

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        from great_expectations import expectations as gxe

        sha256, rows = reading.result()
    rows = rows.drop_duplicates(["machine", "time"])
    checks = [gxe.ExpectColumnValuesToNotBeNull(column=name, mostly=0.5) for name in rows]
    validate(rows, [gxe.ExpectTableRowCountToBeBetween(min_value=1), *checks])
    save(f"rows-{sha256}.parquet", rows)


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    table() if KIND == "table" else waveforms(only_decode if KIND == "floor" else measure_chunk)
