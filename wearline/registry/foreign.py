"""Estimators of other libraries in the store. skops keeps them as data, and builds only the types that are trusted."""

import io
from collections.abc import Collection
from typing import Any

from wearline.errors import RegistryError
from wearline.importing import import_lock, load
from wearline.settings.fleet import FleetSettings

_PLAIN_TYPES = (
    "collections.OrderedDict", "collections.defaultdict", "numpy.dtype", "numpy.random.mtrand.RandomState",
    "builtins.slice", "builtins.range", "builtins.object",
)  # fmt: skip


def is_foreign(value: object) -> bool:
    """Say whether this is an estimator that is not wearline's."""
    return hasattr(value, "get_params") and not type(value).__module__.startswith("wearline.")


def pack(estimator: object) -> bytes:
    with import_lock:
        import skops.io

    return bytes(skops.io.dumps(estimator))


def unpack(data: bytes, settings: FleetSettings) -> Any:
    """Build an estimator, if the fleet's settings name all that it holds.

    Classes are trusted if they are scikit-learn's, or from a package that the fleet's `model` is built from. A function
    is trusted only if that model holds it too. `trust` adds packages and exact names.
    """
    with import_lock:
        import skops.io

    held = skops.io.get_untrusted_types(file=io.BytesIO(data))
    named = [*_PLAIN_TYPES, *settings.trust]
    if ":" in settings.model:
        from wearline.models.fault.classifier import new_classifier

        named += skops.io.get_untrusted_types(data=pack(new_classifier(settings)))
    packages = {"sklearn", *(name.partition(".")[0] for name in named if name not in _PLAIN_TYPES)} - {"builtins"}
    if refused := [name for name in held if name not in named and not _is_class_of(name, packages)]:
        raise RegistryError(
            f"it holds {', '.join(refused[:5])}, which the fleet's settings do not name; "
            "if you trust that code, list it in `trust`"
        )
    return skops.io.loads(data, trusted=held)


def _is_class_of(name: str, packages: Collection[str]) -> bool:
    module, _, attribute = name.rpartition(".")
    if module.partition(".")[0] not in packages or "__main__" in module:
        return False
    found = load(f"{module}:{attribute}")
    return isinstance(found, type) and found.__module__ == module
