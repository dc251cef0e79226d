"""NumPy, MAT and WAV files. Nothing in a file is ever unpickled."""

import io
import math
import re
import struct
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wearline.importing import import_lock
from wearline.readers import _libraries
from wearline.readers._cells import Grid
from wearline.readers._guards import UnreadableError, limit_columns, listing, open_zip
from wearline.readers._isolation import read_isolated
from wearline.readers._text import ExpectedColumns, headers_from_settings
from wearline.readers._traces import RawRecording, Trace

_HDF5 = b"\x89HDF\r\n\x1a\n"
# Version 4 has no signature. It starts with 32-bit integers: a type, two sizes, a flag and the name's length.
_MAT_4 = re.compile(rb"(?s)..\0\0.{8}[\0\1]\0\0\0.\0\0\0[A-Za-z]|\0\0.{10}\0\0\0[\0\1]\0\0\0.[A-Za-z]")


def read_variables(data: bytes) -> dict[str, NDArray[Any]] | None:
    """The arrays of a NumPy, MAT or HDF5 file by name, or None for another format."""
    if data.startswith(b"\x93NUMPY"):
        return {"": _npy(data)}
    if data.startswith(b"PK\x03\x04"):
        archive = open_zip(data)
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name.removesuffix(".npy"): _npy(archive.read(name)) for name in names}
        return {"": arrays["arr_0"]} if list(arrays) == ["arr_0"] else arrays or None
    if _HDF5 in (data[:8], data[512:520]):
        return read_isolated(_libraries.hdf5, data)
    if data[124:128] in (b"\0\1IM", b"\1\0MI") or _MAT_4.match(data):
        return read_isolated(_libraries.mat, data)
    if data.startswith(b"MATLAB ") and b"MAT-file" in data[:30]:
        raise ValueError("a MAT file with no readable header")
    return None


def _npy(data: bytes) -> NDArray[Any]:
    start = 10 + struct.unpack_from("<H", data, 8)[0] if data[6] == 1 else 12 + struct.unpack_from("<I", data, 8)[0]
    shape, fortran, dtype = _npy_header(data[: min(start, 2**16)])
    if dtype.hasobject:
        raise UnreadableError("it holds pickled Python objects, which are never loaded; save plain arrays")
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(data) - start:
        raise ValueError(f"{len(data) - start} bytes for an array of shape {shape}")
    return np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if fortran else "C")


@lru_cache(maxsize=256)
def _npy_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    stream = io.BytesIO(header)
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def table_of_arrays(data: bytes, expected: ExpectedColumns) -> Grid | None:
    """A table from one matrix of rows, from records, or from vectors of one length."""
    if (variables := read_variables(data)) is None:
        return None
    arrays = {name: array for name, array in variables.items() if array.size > 1 or not name}
    first: Any = next(iter(arrays.values()), np.empty(0))
    if len(arrays) == 1 and first.dtype.names:
        headers, vectors = list(first.dtype.names), [first[name] for name in first.dtype.names]
    elif len(arrays) == 1 and first.ndim == 2:
        limit_columns(first.shape[1])
        headers, vectors = headers_from_settings(first.shape[1], expected), list(first.T)
    else:
        headers, vectors = list(arrays), [np.squeeze(array) for array in arrays.values()]
    if len({vector.shape for vector in vectors}) != 1 or vectors[0].ndim != 1:
        shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
        raise UnreadableError(f"its arrays ({shapes}) are not one table; save one matrix, or vectors of one length")
    limit_columns(len(headers))
    native = [vector.astype(str if vector.dtype.kind == "S" else vector.dtype.newbyteorder("=")) for vector in vectors]
    return Grid(headers, [pa.array(vector) for vector in native], np.arange(1, len(native[0]) + 1))


def read_wav(data: bytes) -> RawRecording:
    """Integer samples are scaled so that full scale is 1."""
    with import_lock:
        from scipy.io import wavfile

    # Loggers add chunks of their own, and SciPy warns of each.
    warnings.filterwarnings("ignore", category=wavfile.WavFileWarning)
    form, at = {b"RIFF": ("<I", 4), b"RIFX": (">I", 4), b"RF64": ("<Q", 20)}[data[:4]]
    # SciPy reads a file that is cut short as far as it goes. A last byte of padding may be missing.
    if (stated := struct.unpack_from(form, data, at)[0] + 8) > len(data) + 1:
        raise ValueError(f"{len(data):,} of its {stated:,} bytes are there")
    rate, samples = wavfile.read(io.BytesIO(data))
    if rate <= 0:
        raise ValueError("a sample rate of 0")
    if samples.dtype.kind in "iu":
        half = 2.0 ** (8 * samples.dtype.itemsize - 1)
        scaled = samples.astype(np.float32 if samples.dtype.itemsize <= 2 else np.float64)
        samples = (scaled - half if samples.dtype.kind == "u" else scaled) / half
    return RawRecording([Trace("", values) for values in np.atleast_2d(samples.T)], rate_hz=float(rate))
