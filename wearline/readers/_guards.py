"""Limits on what a file may ask for, and the one place where any failure becomes a `BadFileError`."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from compression import gzip, zstd
from contextlib import contextmanager
from pathlib import Path

from wearline.errors import BadFileError

MAX_FILE_BYTES = 2 * 2**30
MAX_UNPACKED_BYTES = 4 * 2**30
FASTEST_HZ = 1e8
MAX_CHANNELS = 256
MAX_COLUMNS = 10_000

EXPORT_AGAIN = "export or upload it again"


class UnreadableError(Exception):
    """What is wrong with the file at hand, and what to do. `naming_file` adds the file's name."""


def cause_of(error: BaseException) -> str:
    """Say what an error that was raised while reading means for the user."""
    if isinstance(error, UnreadableError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"reading it takes more memory than there is; split it or, if it is damaged, {EXPORT_AGAIN}"
    detail = "".join(filter(str.isprintable, str(error)))[:120] or type(error).__name__
    return f"it is damaged or cut short ({detail}); {EXPORT_AGAIN}"


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Hold any error against the file: parsers raise every kind of exception on damaged input."""
    try:
        yield
    except BadFileError, ImportError:
        raise
    except Exception as error:
        raise BadFileError(name, cause_of(error)) from error


def read_file(path: Path) -> bytes:
    """Give the bytes of a file on disk, unless it is too large or cannot be opened."""
    try:
        refuse_oversize(str(path), path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BadFileError(str(path), f"cannot be opened: {error.strerror}") from None


def refuse_oversize(name: str, size_bytes: int) -> None:
    """Raise `BadFileError` for a file over the size limit, so that it need not be fetched."""
    if size_bytes > MAX_FILE_BYTES:
        raise BadFileError(
            name,
            f"it has {size_bytes / 2**30:.1f} GiB and the limit is {MAX_FILE_BYTES / 2**30:g} GiB; "
            "split it into smaller files",
        )


def limit_unpacked(size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise UnreadableError(
            f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB; "
            f"split it into smaller files or, if it is damaged, {EXPORT_AGAIN}"
        )


def limit_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise UnreadableError(f"it has {count:,} columns and the limit is {MAX_COLUMNS:,}; export fewer")


def limit_blanks(cells: int, values: int) -> None:
    """Refuse a table that would be nearly all blank cells, which cost as much memory as any."""
    limit_unpacked(8 * cells)
    if cells > max(2**24, 20 * values):
        raise UnreadableError(
            f"its rows share so few columns or times that {values:,} values would need over {cells:,} cells; "
            "export fewer fields, on common times"
        )


def limit_packing(packed_bytes: int, unpacked_bytes: int) -> None:
    """Refuse a compression bomb early. Deflate peaks near 1000 to 1, and measurements stay far below."""
    limit_unpacked(unpacked_bytes)
    if unpacked_bytes > max(2**28, 200 * packed_bytes):
        raise UnreadableError("it unpacks to over 200 times its size, as no measurement does; send it unpacked")


def open_decompressed(file: io.BufferedIOBase) -> io.BufferedIOBase:
    """Return a decompressing reader if `file` starts with the gzip or Zstandard magic number, else `file` itself."""
    file.seek(0)
    magic_number = file.read(4)
    file.seek(0)
    if magic_number.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file, mode="rb")
    if magic_number == b"\x28\xb5\x2f\xfd":
        return zstd.ZstdFile(file)
    return file


def unpack(data: bytes, name: str) -> bytes:
    """Return the content of a file, decompressed if it is gzip or Zstandard."""
    refuse_oversize(name, len(data))
    file = io.BytesIO(data)
    if (reader := open_decompressed(file)) is not file:
        content = io.BytesIO()
        while block := reader.read(2**24):
            content.write(block)
            limit_packing(len(data), content.tell())
        data = content.getvalue()
    if not data:
        raise UnreadableError(f"it is empty; {EXPORT_AGAIN}")
    return data


def open_zip(data: bytes) -> zipfile.ZipFile:
    """Open a workbook or NumPy archive. `zipfile` reads no more than the sizes that are checked here."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limit_packing(len(data), sum(member.file_size for member in archive.infolist()))
    return archive


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first few items, for a message."""
    shown = [repr(str(item)[:60]) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest or "none"
