"""Fitted models as plain data: one JSON document and NumPy arrays in an npz file, with no pickle.

An object is stored as the name and the fields that its package's `stored.toml` gives it. Loading creates only the
classes that are listed there, and calls none of their code. Another library's estimator goes through `foreign`.
"""

import io
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearline.errors import RegistryError
from wearline.registry import foreign
from wearline.registry.stored_names import StoredNames, stored_names
from wearline.settings.fleet import FleetSettings


def dumps(value: object, *, compress: bool = True) -> bytes:
    """Encode None, numbers, text, arrays, lists, tuples, dicts and wearline's own models, however nested."""
    arrays: list[NDArray[Any]] = []
    document = json.dumps(_encode(value, arrays, stored_names())).encode()
    buffer = io.BytesIO()
    save = np.savez_compressed if compress else np.savez
    save(buffer, *arrays, document=np.frombuffer(document, dtype=np.uint8), allow_pickle=False)
    return buffer.getvalue()


def loads(data: bytes, settings: FleetSettings | None = None) -> Any:
    """Decode what `dumps` wrote. Another library's estimator needs the `settings` that say what to trust."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return _decode(json.loads(arrays["document"].tobytes()), arrays, stored_names(), settings)


def _encode(value: object, arrays: list[NDArray[Any]], names: StoredNames) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays, names) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays, names)}
    if isinstance(value, dict):
        return {"dict": [_encode([key, item], arrays, names) for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return {"objects": _encode(value.ravel().tolist(), arrays, names), "shape": value.shape}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if foreign.is_foreign(value):
        return {"skops": _encode(np.frombuffer(foreign.pack(value), np.uint8), arrays, names)}
    stored = names.of(value)
    return {"class": stored.name, "state": _encode(stored.fields_of(value), arrays, names)}


def _decode(node: Any, arrays: Any, names: StoredNames, settings: FleetSettings | None) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, arrays, names, settings)

    match node:
        case list():
            return [decode(item) for item in node]
        case {"tuple": items}:
            return tuple(decode(items))
        case {"dict": pairs}:
            return dict(decode(pairs))
        case {"objects": items, "shape": shape}:
            return np.fromiter(decode(items), dtype=object, count=len(items)).reshape(shape)
        case {"array": index}:
            return arrays[f"arr_{index}"]
        case {"class": name, "state": state}:
            return names.named(name).restore(decode(state))
        case {"skops": packed}:
            if settings is None:
                raise RegistryError("it holds another library's estimator, where only plain data may be")
            return foreign.unpack(decode(packed).tobytes(), settings)
    return node
