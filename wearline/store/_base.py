"""The contract of a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from io import BufferedIOBase
from typing import Any, NamedTuple

from wearline.errors import StoreError


class Missing(StoreError):
    """No object has that key."""


class Conflict(StoreError):
    """A conditional write lost: the object is no longer the one that was read."""


class Unsettled(StoreError):
    """An object changed or went away after it was listed."""


class Entry(NamedTuple):
    """A listed object. `tag` changes when its bytes do, and `modified` is in seconds since 1970."""

    key: str
    size: int
    tag: str
    modified: float


class Store(ABC):
    """Objects under slash-separated keys. A write is seen whole or not at all. Faults raise `StoreError`."""

    location: str
    is_probed = False
    recreates_on_swap = False
    """Whether the probe found that a conditional write brings a deleted object back. `swap` must then look first."""

    @abstractmethod
    def get(self, key: str) -> bytes:
        """Give an object's bytes, or raise `Missing`."""

    @abstractmethod
    def get_listed(self, entry: Entry) -> bytes:
        """Give the very bytes that were listed, or raise `Unsettled`; or `BadFileError` if it alone is unreadable."""

    @abstractmethod
    def open_listed(self, entry: Entry) -> AbstractContextManager[BufferedIOBase]:
        """Give those bytes as a local file, for an object too large to hold. It may raise `Unsettled` on leaving."""

    @abstractmethod
    def entry(self, key: str) -> Entry | None:
        """Give an object as a listing would, or None if there is none."""

    @abstractmethod
    def get_for_swap(self, key: str) -> tuple[bytes, str]:
        """Give an object's bytes and the token that `swap` expects, or raise `Missing`."""

    @abstractmethod
    def open(self, key: str, size: int) -> Any:
        """Give a seekable source for pyarrow, which fetches only the parts that are read."""

    @abstractmethod
    def put(self, key: str, data: bytes) -> None:
        """Write an object, whatever is there."""

    @abstractmethod
    def swap(self, key: str, data: bytes, expect: str | None) -> str:
        """Write an object only if it still has the token `expect`, or is absent when that is None.

        Gives the new token, or raises `Conflict`.
        """

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""

    @abstractmethod
    def entries(self, prefix: str, after: str = "") -> Iterator[Entry]:
        """List the objects at any depth under a prefix that ends in a slash, in order of key, from after a key.

        Some S3 servers order a folder by its name alone, and so put `a/` before `a-b/`.
        """

    @abstractmethod
    def children(self, prefix: str) -> tuple[list[str], list[Entry]]:
        """List the folders, as prefixes, and the objects that lie directly under a prefix."""

    def each[T, R](self, request: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Make one request an item, with as many under way at once as suits this store."""
        return [request(item) for item in items]
