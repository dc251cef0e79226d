"""A store in a folder of a local disk."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from operator import itemgetter
from pathlib import Path
from stat import S_ISREG
from typing import Any

from wearline.errors import BadFileError, StoreError
from wearline.store._base import Conflict, Entry, Missing, Store, Unsettled


class FolderStore(Store):
    """Writes go to `scratch/` and are renamed into place. Swaps share one lock, which dies with its process."""

    def __init__(self, location: str) -> None:
        self.location = location

    def get(self, key: str) -> bytes:
        with self._at(key) as path, open(path, "rb") as file:
            return file.read()

    def get_listed(self, entry: Entry) -> bytes:
        with self.open_listed(entry) as file, self._at(entry.key):
            return file.read()

    @contextmanager
    def open_listed(self, entry: Entry) -> Iterator[BufferedIOBase]:
        with self._open_listed(entry) as file:
            yield file
        if self.entry(entry.key) != entry:
            raise Unsettled(f"{entry.key} changed while it was read")

    def entry(self, key: str) -> Entry | None:
        with suppress(Missing), self._at(key) as path, suppress(NotADirectoryError):
            return _entry(key, found) if S_ISREG((found := os.stat(path)).st_mode) else None
        return None

    def _open_listed(self, entry: Entry) -> BufferedIOBase:
        try:
            with self._at(entry.key) as path:
                return open(path, "rb")
        except Missing:
            if "\\x" in entry.key:
                raise BadFileError(entry.key, "has a name that is not UTF-8. Rename it") from None
        except StoreError as error:
            # It could be listed, so the fault is this file's own, and `chmod` will change its tag.
            if isinstance(error.__cause__, PermissionError):
                raise BadFileError(entry.key, "may not be read by wearline's user. Change its permissions") from None
            raise
        raise Unsettled(f"{entry.key} went away after it was listed")

    def get_for_swap(self, key: str) -> tuple[bytes, str]:
        data = self.get(key)
        return data, _token(data)

    def open(self, key: str, size: int) -> Any:
        import pyarrow as pa

        with self._at(key) as path:
            return pa.OSFile(path)

    def put(self, key: str, data: bytes) -> None:
        with self._at(key) as path, self._staged(data) as staged:
            _move(staged, Path(path))

    def swap(self, key: str, data: bytes, expect: str | None) -> str:
        from filelock import FileLock

        with self._at(key) as path, self._staged(data) as staged, FileLock(Path(self.location, ".lock")):
            if expect != (_token(self.get(key)) if os.path.exists(path) else None):
                raise Conflict(f"{key} was changed by another run")
            _move(staged, Path(path))
        return _token(data)

    def delete(self, key: str) -> None:
        with self._at(key) as path:
            Path(path).unlink(missing_ok=True)

    def entries(self, prefix: str, after: str = "") -> Iterator[Entry]:
        for key, item in self._scan(prefix):
            if not key.endswith("/"):
                if key > after:
                    yield from self._stat(key, item)
            elif key > after or after.startswith(key):
                yield from self.entries(key, after)

    def children(self, prefix: str) -> tuple[list[str], list[Entry]]:
        items = self._scan(prefix)
        files = [entry for key, item in items if not key.endswith("/") for entry in self._stat(key, item)]
        return [key for key, _ in items if key.endswith("/")], files

    def _scan(self, prefix: str) -> list[tuple[str, os.DirEntry[str]]]:
        try:
            with self._at(prefix) as path, os.scandir(path) as items:
                return sorted(((prefix + _name(item), item) for item in items), key=itemgetter(0))
        except Missing:
            return []

    def _stat(self, key: str, item: os.DirEntry[str]) -> Iterator[Entry]:
        try:
            if item.is_file() or item.is_dir():
                yield _entry(key, item.stat())
        except FileNotFoundError:
            pass

    @contextmanager
    def _at(self, key: str) -> Iterator[str]:
        if ".." in key.split("/"):
            raise StoreError(f"{key} points outside the store")
        try:
            yield f"{self.location}/{key}"
        except FileNotFoundError as error:
            raise Missing(f"{key} is not in {self.location}") from error
        except OSError as error:
            raise StoreError(f"cannot use {key} in {self.location}: {error.strerror}") from error

    @contextmanager
    def _staged(self, data: bytes) -> Iterator[Path]:
        staged = Path(self.location, "scratch", uuid.uuid4().hex)
        staged.parent.mkdir(parents=True, exist_ok=True)
        try:
            with staged.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            yield staged
        finally:
            staged.unlink(missing_ok=True)


def _move(staged: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.replace(staged, path)
    if os.name == "posix":  # The rename must outlast a power cut before another write points at it.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _name(item: os.DirEntry[str]) -> str:
    """Give a name that can be stored as text. A folder with any other kind is listed as one file, to be reported."""
    name = item.name if item.name.isascii() else os.fsencode(item.name).decode(errors="backslashreplace")
    return f"{name}/" if name == item.name and item.is_dir() else name


def _entry(key: str, stat: os.stat_result) -> Entry:
    # The change time shows a replacement even by a copy that keeps the size and the modification time.
    return Entry(key, stat.st_size, f"{stat.st_size:x}-{stat.st_mtime_ns:x}-{stat.st_ctime_ns:x}", stat.st_mtime)


def _token(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
