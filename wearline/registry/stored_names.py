"""The names that classes and their attributes have in the store, which stay the same when the code's names change."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from wearline.errors import RegistryError
from wearline.importing import load
from wearline.models import KINDS


@dataclass(frozen=True)
class StoredClass:
    """One table of a `stored.toml`.

    Attributes
    ----------
    name
        The name of the class in the store.
    path
        Where the class is today, as `module:Class`.
    attributes
        By the name of each stored field, the attribute that holds it today.
    """

    name: str
    path: str
    attributes: dict[str, str]

    def fields_of(self, instance: object) -> dict[str, Any]:
        """Give an object's state by stored field. A public attribute that has no field is an error."""
        state = vars(instance)
        unlisted = [name for name in state if name not in self.attributes.values() and not name.startswith("_")]
        if unlisted:
            raise TypeError(f"{self.path} has attributes with no field in its stored.toml: {', '.join(unlisted)}.")
        return {field: state[attribute] for field, attribute in self.attributes.items() if attribute in state}

    def restore(self, fields: dict[str, Any]) -> object:
        """Make an object from its stored fields, without calling any code of its class."""
        if unknown := [field for field in fields if field not in self.attributes]:
            raise RegistryError(f"its {self.name} has fields that this release does not know: {', '.join(unknown)}")
        instance: object = object.__new__(load(self.path))
        vars(instance).update({self.attributes[field]: value for field, value in fields.items()})
        return instance


class StoredNames:
    """The classes that the `stored.toml` files of some packages list. No other class is stored or created."""

    def __init__(self, packages: Iterable[str]) -> None:
        self.by_path: dict[str, StoredClass] = {}
        self._by_name: dict[str, StoredClass] = {}
        for package in packages:
            for name, table in _read_tables(package).items():
                renamed = table.get("renamed", {})
                stored = StoredClass(name, table["class"], {key: renamed.get(key, key) for key in table["fields"]})
                if name in self._by_name:
                    raise TypeError(f"Two classes are stored as {name!r}. Give the one in {package} another name.")
                self.by_path[stored.path] = self._by_name[name] = stored
                if "format_1" in table:
                    self._by_name[table["format_1"]] = stored

    def of(self, instance: object) -> StoredClass:
        """Find the entry of an object's class."""
        path = f"{type(instance).__module__}:{type(instance).__name__}"
        if path not in self.by_path:
            raise TypeError(f"{path} is not plain data and is in no stored.toml, so it cannot be stored.")
        return self.by_path[path]

    def named(self, name: str) -> StoredClass:
        """Find the entry of a stored name, or of the module path that store format 1 had in its place."""
        if name not in self._by_name:
            raise RegistryError(f"the model names {name}, which is no model class of this release of wearline")
        return self._by_name[name]


def stored_names() -> StoredNames:
    """Give the names of the estimators and of every kind of model."""
    return StoredNames(["wearline.estimators", *(kind.package for kind in KINDS.values())])


@cache
def _read_tables(package: str) -> dict[str, Any]:
    return tomllib.loads((files(package) / "stored.toml").read_text(encoding="utf-8"))
