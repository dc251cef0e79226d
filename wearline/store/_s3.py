"""A store in an S3 bucket. The endpoint and the credentials come from boto3's usual chain."""

import base64
import hashlib
import io
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.utils import parse_timestamp
from urllib3.exceptions import HTTPError

from wearline.errors import StoreError
from wearline.store._base import Conflict, Entry, Missing, Store, Unsettled

_REQUESTS_AT_ONCE = 8
_CHEAPER_WHOLE, _PART_BYTES = 2**21, 2**25
_TRIES_AFTER_409 = 6
_TRIES_OF_A_BODY = 3
_READ_TIMEOUT_SECONDS = 60
_ARCHIVED = ("GLACIER", "DEEP_ARCHIVE")


class S3Store(Store):
    """boto3 retries server errors and time-outs. It does not retry 409 or a reply that breaks off; this does.

    An archived object cannot be read, so it counts as absent.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self._bucket, _, root = location.removeprefix("s3://").partition("/")
        self._root = f"{root.strip('/')}/".lstrip("/")
        self._quotes_etags = True
        config = Config(
            # Not every server knows the checksums that boto3 sends by default, while all check Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            parameter_validation=False,
            retries={"mode": "standard"},
            connect_timeout=10,
            read_timeout=_READ_TIMEOUT_SECONDS,
            max_pool_connections=64,
        )
        try:
            session = botocore.session.get_session()
            session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_timestamp)
            self._client: Any = boto3.Session(botocore_session=session).client("s3", config=config)
        except (BotoCoreError, ValueError) as error:
            raise StoreError(f"cannot open {location} with this machine's AWS settings: {error}") from error

    def get(self, key: str) -> bytes:
        return self._get(key)[0]

    def get_listed(self, entry: Entry) -> bytes:
        return self._get_unchanged(entry)

    @contextmanager
    def open_listed(self, entry: Entry) -> Iterator[io.BufferedIOBase]:
        with tempfile.TemporaryFile() as file:
            for start in range(0, entry.size, _PART_BYTES):
                file.write(self._get_unchanged(entry, Range=f"bytes={start}-{start + _PART_BYTES - 1}"))
            file.seek(0)
            yield file

    def entry(self, key: str) -> Entry | None:
        with suppress(Missing), self._errors(key):
            found = self._client.head_object(Bucket=self._bucket, Key=self._root + key)
            if found.get("StorageClass") not in _ARCHIVED:
                return Entry(key, found["ContentLength"], found["ETag"], found["LastModified"].timestamp())
        return None

    def get_for_swap(self, key: str) -> tuple[bytes, str]:
        return self._get(key)

    def open(self, key: str, size: int) -> Any:
        import pyarrow as pa

        if size <= _CHEAPER_WHOLE:
            return pa.BufferReader(self.get(key))
        return _Ranges(lambda start, stop: self._get(key, Range=f"bytes={start}-{stop - 1}")[0], size)

    def put(self, key: str, data: bytes) -> None:
        self._put(key, data)

    def swap(self, key: str, data: bytes, expect: str | None) -> str:
        if expect and self.recreates_on_swap and not self.entry(key):
            raise Conflict(f"{key} was removed by another run")
        # The standard has quotes around an ETag, and some servers match only one without them.
        for quoted in (self._quotes_etags, not self._quotes_etags):
            condition = {"IfMatch": expect if quoted else expect.strip('"')} if expect else {"IfNoneMatch": "*"}
            with suppress(Conflict, Missing):
                tag, self._quotes_etags = self._put(key, data, **condition), quoted
                return tag
            try:
                found, tag = self._get(key)
            except Missing as error:
                raise Conflict(f"{key} was removed by another run") from error
            if found == data:  # When the reply to a write is lost, the retry is refused on account of that very write.
                return tag
            if tag != expect:
                raise Conflict(f"{key} was changed by another run")
        raise StoreError(
            f"The server of {self.location} refuses a write with If-Match, although nothing else has changed {key}. "
            "Use one that honours conditional writes, such as AWS S3 or SeaweedFS."
        )

    def delete(self, key: str) -> None:
        with self._errors(key):
            self._client.delete_object(Bucket=self._bucket, Key=self._root + key)

    def entries(self, prefix: str, after: str = "") -> Iterator[Entry]:
        for page in self._pages(prefix, **({"StartAfter": self._root + after} if after else {})):
            yield from (entry for entry in self._objects(page) if entry.key != after)  # SeaweedFS gives it again.

    def children(self, prefix: str) -> tuple[list[str], list[Entry]]:
        pages = list(self._pages(prefix, Delimiter="/"))
        folders = [item["Prefix"] for page in pages for item in page.get("CommonPrefixes", [])]
        files = [entry for page in pages for entry in self._objects(page)]
        return sorted(folder.removeprefix(self._root) for folder in folders), files

    def each[T, R](self, request: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(request, items))

    def _get_unchanged(self, entry: Entry, **options: str) -> bytes:
        with suppress(Missing):
            data, tag = self._get(entry.key, **options)
            if tag == entry.tag:
                return data
        raise Unsettled(f"{entry.key} changed after it was listed")

    def _get(self, key: str, **options: str) -> tuple[bytes, str]:
        for _ in range(_TRIES_OF_A_BODY):
            with self._errors(key):
                try:
                    reply = self._client.get_object(Bucket=self._bucket, Key=self._root + key, **options)
                except ClientError as error:
                    if (
                        _code(error) == "404"
                    ):  # Without its body, it does not say whether the key or the bucket is gone.
                        continue
                    raise
            with suppress(BotoCoreError, HTTPError):
                return reply["Body"].read(), reply["ETag"]
        raise StoreError(f"cannot read {key} in {self.location}: the server's replies break off, or are not S3's")

    def _put(self, key: str, data: bytes, **condition: str) -> str:
        condition["ContentMD5"] = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        for attempt in range(_TRIES_AFTER_409):
            with self._errors(key):
                try:
                    reply = self._client.put_object(Bucket=self._bucket, Key=self._root + key, Body=data, **condition)
                    return str(reply["ETag"])
                except ClientError as error:
                    if _status(error) != 409:
                        raise
            time.sleep(random.uniform(0, 0.05 * 2**attempt))
        raise StoreError(f"cannot write {key} in {self.location}: the server keeps answering 409")

    def _pages(self, prefix: str, **options: str) -> Iterator[Any]:
        with self._errors(prefix):
            paginator = self._client.get_paginator("list_objects_v2")
            yield from paginator.paginate(Bucket=self._bucket, Prefix=self._root + prefix, **options)

    def _objects(self, page: Any) -> list[Entry]:
        return [
            Entry(
                item["Key"].removeprefix(self._root),
                item["Size"],
                item["ETag"],
                item["LastModified"].timestamp(),
            )
            for item in page.get("Contents", [])
            if not item["Key"].endswith("/")  # Consoles make these to show an empty folder.
            and item.get("StorageClass") not in _ARCHIVED
        ]

    @contextmanager
    def _errors(self, key: str) -> Iterator[None]:
        where = f"s3://{self._bucket}/{self._root}{key}"
        try:
            yield
        except ClientError as error:
            # Only the code is shown, since the server's own message may quote the access key.
            code = _code(error)
            if _status(error) == 412:
                raise Conflict(f"{key} was changed by another run") from error
            is_absent = code == "404" and error.operation_name == "HeadObject"  # Its replies have no body.
            if is_absent or code in ("NoSuchKey", "InvalidObjectState", "InvalidRange"):
                raise Missing(f"{key} is not in {self.location}") from error
            if _status(error) == 501 and error.operation_name == "PutObject":
                raise StoreError(f"cannot write {where}: the server does not implement conditional writes") from None
            raise StoreError(f"cannot use {where}: the server answered {_status(error)} {code}") from None
        except BotoCoreError as error:
            raise StoreError(f"cannot reach {where}: {error}") from error


def _timestamp(text: str) -> datetime:
    """Read the time of a listing or of a header. botocore's own parser takes most of a listing's time."""
    try:
        return datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
    except ValueError:
        return parse_timestamp(text)


def _code(error: ClientError) -> str | None:
    return error.response.get("Error", {}).get("Code")


def _status(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


class _Ranges(io.BytesIO):
    """A file that fetches each part as it is read. The empty base keeps the position."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        super().__init__()
        self._fetch, self._size = fetch, size

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return super().seek(offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.tell(), io.SEEK_END: self._size}[whence])

    def read(self, size: int | None = -1, /) -> bytes:
        start = self.tell()
        stop = self.seek(self._size if size is None or size < 0 else min(start + size, self._size))
        return self._fetch(start, stop) if stop > start else b""
