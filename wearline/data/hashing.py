"""64-bit hashes that never change between releases, machines or runs, since the store keeps them."""

import hashlib
import json

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

_ROWS_IN_CACHE = 2**17


def hash_value(*parts: object) -> int:
    """Hash JSON data to a signed 64-bit integer."""
    digest = hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def hash_rows(frame: pd.DataFrame) -> NDArray[np.int64]:
    """Hash each row by its column names and values. Column order and missing cells make no difference."""
    if len(frame) > _ROWS_IN_CACHE:
        starts = range(0, len(frame), _ROWS_IN_CACHE)
        return np.concatenate([hash_rows(frame.iloc[start : start + _ROWS_IN_CACHE]) for start in starts])
    total = np.zeros(len(frame), np.uint64)
    for name, column in frame.items():
        salt = np.int64(hash_value(name)).view(np.uint64)
        if column.dtype.kind in "iub":
            total += _mix(column.to_numpy(np.int64).view(np.uint64) + salt)
        elif column.dtype.kind == "f":
            values = column.to_numpy(np.float64) + 0.0  # makes -0.0 equal to 0.0
            np.add(total, _mix(values.view(np.uint64) + salt), out=total, where=~np.isnan(values))
        else:
            codes, texts = pd.factorize(column)
            total += np.array([*(hash_value(name, text) for text in texts), 0], np.int64).view(np.uint64)[codes]
    return total.view(np.int64)


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble in place with the finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def hash_values(values: ArrayLike, *, salt: str = "") -> NDArray[np.uint64]:
    """Hash numbers or text, alike in every process and on every machine."""
    return hash_rows(pd.DataFrame({salt: values})).view(np.uint64)
