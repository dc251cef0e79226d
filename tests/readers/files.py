"""Simulated files in every format, written by the formats' own libraries where they can write."""

import gzip
import io
import tempfile
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd

from wearline.readers import read_sheet, read_table, read_waveform
from wearline.settings.reading import Reading, TableReading, WaveformReading

RATE = 1000
X, Y = np.random.default_rng(0).normal(size=(2, 200)).round(4)
RECORDING = pd.DataFrame({"time": np.arange(200) / RATE, "x": X, "y": Y})
TABLE = pd.DataFrame(
    {
        "machine": ["007", "NA", "Pump 3"] * 4,
        "timestamp": pd.date_range("2024-03-09 03:30", periods=12, freq="25h"),
        "oil_temp": np.linspace(-2.25, 80.5, 12).round(2),
        "speed": np.linspace(950.5, 1500, 12).round(1),
        "mode": ["auto", "by_hand"] * 6,
        "fault": ["normal", "inner_race", "износ", None] * 3,
    }
)
ROLES = {"asset": "machine", "time": "timestamp", "label": "fault"}


def _bytes(data):
    return data.encode() if isinstance(data, str) else data


def waveform(data, name="file", **settings):
    return read_waveform(_bytes(data), name, WaveformReading(**{"sample_rate_hz": RATE} | settings))


def table(data, **settings):
    return read_table(_bytes(data), "file", TableReading(**settings))


def sheet(kind, data, **settings):
    return read_sheet(_bytes(data), f"{kind}.csv", Reading(**settings))


def seconds(*times):
    return [pd.Timestamp(time).timestamp() for time in times]


def written(write, *arguments, **options):
    write(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def mat5(variables, **options):
    from scipy.io import savemat

    return written(savemat, variables, **options)


def hdf5(fill, *, matlab=True):
    import h5py

    with h5py.File(buffer := io.BytesIO(), "w", userblock_size=512 * matlab) as file:
        fill(file)
    return buffer.getvalue()


def _struct(file):
    for name, values in {"x": X[None], "y": Y[None], "fs": np.full((1, 1), 1000.0)}.items():
        file.create_dataset(f"run/{name}", data=values, compression="gzip").attrs["MATLAB_class"] = np.bytes_("double")


def tdms(**properties):
    from nptdms import ChannelObject, TdmsWriter

    with TdmsWriter(buffer := io.BytesIO()) as writer:
        facts = {"wf_increment": 1 / RATE} | properties
        writer.write_segment([ChannelObject("run", "y", Y, facts), ChannelObject("run", "x", X, facts)])
    return buffer.getvalue()


def lvm(dimension="Time"):
    head = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n***End_of_Header***\t\n\t\n"
        "Channels\t2\t\t\nDate\t2024/03/01\t2024/03/01\t\nTime\t10:00:00.5\t10:00:00.5\t\nY_Unit_Label\tg\tg\t\n"
        f"X_Dimension\t{dimension}\t{dimension}\t\nDelta_X\t0.001000\t0.001000\t\n***End_of_Header***\t\t\t\n"
        "X_Value\tx\ty\tComment\n"
    )
    return (head + RECORDING.to_csv(sep="\t", header=False, index=False)).encode()


def uff(function_type=1):
    import pyuff

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.uff")
        for node, (name, values) in enumerate({"x": X, "y": Y}.items(), 1):
            record = {
                "type": 58, "func_type": function_type, "id1": name, "rsp_node": node, "rsp_dir": 1, "ref_node": 0,
                "ref_dir": 0, "data": values, "x": np.arange(200) / RATE, "abscissa_spacing": 1, "binary": 0,
                "abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0,
            }  # fmt: skip
            pyuff.UFF(str(path)).write_datasets(record, mode="add")
        return path.read_bytes()


def wav(samples):
    from scipy.io import wavfile

    return written(wavfile.write, RATE, samples)


RECORDINGS = {
    "csv": lambda: RECORDING.to_csv(index=False).encode(),
    "gzip": lambda: gzip.compress(RECORDINGS["csv"](), mtime=0),
    "zstd": lambda: zstd.compress(RECORDINGS["csv"]()),
    "parquet": lambda: written(RECORDING.to_parquet),
    "xlsx": lambda: written(RECORDING.to_excel, index=False),
    "npy": lambda: written(np.save, RECORDING.to_records(index=False)),
    "npz": lambda: written(np.savez_compressed, y=Y, x=X, fs=RATE),
    "mat5": lambda: mat5({"run": {"x": X, "y": Y, "Fs": RATE, "note": "text"}}),
    "mat7": lambda: mat5({"x": X, "y": Y, "t": np.arange(200) / RATE}, do_compression=True),
    "mat73": lambda: hdf5(_struct),
    "tdms": tdms,
    "lvm": lvm,
    "uff": uff,
    "wav": lambda: wav(np.column_stack([X, Y])),
}
TABLES = {
    "csv": lambda: TABLE.to_csv(index=False).encode(),
    "csv with index": lambda: TABLE.to_csv().encode(),
    "parquet": lambda: written(TABLE.set_axis(np.arange(12) ** 2).astype({"mode": "category"}).to_parquet),
    "xlsx": lambda: written(TABLE.to_excel, index=False, startrow=2, startcol=1),
    "jsonl": lambda: TABLE.to_json(orient="records", lines=True, date_format="iso").encode(),
    "json": lambda: TABLE.to_json(orient="records", date_format="iso", indent=1).encode(),
}
