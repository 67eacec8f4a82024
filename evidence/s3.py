"""The store in an S3 bucket. Reads stream, and seek by asking for a range."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.utils import timezone
from storages.backends.s3 import S3Storage

from evidence.errors import Outage

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BUFFER = 256 << 10
_ONE_PART = 16 << 20
_FRESH = timedelta(hours=1)  # S3 renews a time only by copying the object


@contextmanager
def reporting(name: str) -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"]["Code"] in (
            "NoSuchKey",
            "404",
        ):
            raise FileNotFoundError(name) from None
        raise Outage(f"The S3 store (FORGE_STORE) failed: {error}") from error


class _Object(io.RawIOBase):
    def __init__(self, client: Any, bucket: str, key: str) -> None:
        self._client, self._address = client, {"Bucket": bucket, "Key": key}
        self._body: Any = None
        self._position = self._body_position = 0
        with reporting(key):
            answer = client.get_object(**self._address)
        self._body, self.size = answer["Body"], answer["ContentLength"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError("Cannot seek before the start.")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self.size:
            return 0
        view = memoryview(buffer)
        with reporting(self._address["Key"]):
            gap = self._position - self._body_position
            if 0 < gap <= 4 * _BUFFER:  # cheaper to pass over than to ask again
                self._body_position += len(self._body.read(gap))
            if self._position != self._body_position:
                self._body.close()
                wanted = f"bytes={self._position}-"
                self._body = self._client.get_object(**self._address, Range=wanted)["Body"]
            chunk = self._body.read(len(view))
        view[: len(chunk)] = chunk
        self._position = self._body_position = self._position + len(chunk)
        return len(chunk)

    def close(self) -> None:
        if self._body:
            self._body.close()
        super().close()


class BucketStorage(S3Storage):
    _connecting = threading.Lock()
    _shared: Any = None

    def __init__(self, **options: Any) -> None:
        patience = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 2}}
        super().__init__(
            client_config=Config(max_pool_connections=32, **patience),
            transfer_config=TransferConfig(_ONE_PART, max_concurrency=3),
            **options,
        )

    @property
    def connection(self) -> Any:
        # One for all threads: ours are short-lived, and making a session takes 0.1 s.
        with self._connecting:
            self._shared = self._shared or super().connection
        return self._shared

    def _open(self, name: str, mode: str = "rb") -> File:
        raw = _Object(self.connection.meta.client, self.bucket_name, self._normalize_name(name))
        file = File(io.BufferedReader(raw, _BUFFER), name)
        file.size = raw.size
        return file

    def _save(self, name: str, content: File) -> str:
        with reporting(name):
            if content.size > _ONE_PART:
                return super()._save(name, content)
            address = {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}
            self.connection.meta.client.put_object(**address, Body=content.read())
        return name

    def exists(self, name: str) -> bool:
        with reporting(name):
            return super().exists(name)

    def size(self, name: str) -> int:
        with reporting(name):
            return super().size(name)

    def delete(self, name: str) -> None:
        with reporting(name):
            super().delete(name)

    def get_modified_time(self, name: str) -> datetime:
        with reporting(name):
            return super().get_modified_time(name)

    def touch(self, name: str) -> None:
        with reporting(name):
            if timezone.now() - self.get_modified_time(name) > _FRESH:
                address = {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}
                replacing = {"MetadataDirective": "REPLACE"}
                self.connection.meta.client.copy(address, **address, ExtraArgs=replacing)
