"""A folder or an S3 prefix through which a stage's driver and its workers exchange files."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self, TypeVar

from pyarrow import fs

from viscoref._core.errors import ResourceError, SettingsError
from viscoref._core.files import link_or_copy, remove, whole_file
from viscoref._core.paths import Workspace

Item = TypeVar("Item")
_TRANSFERS_AT_ONCE = 8
_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class Storage:
    """A place in storage. It holds no credentials: each process that uses it finds its own."""

    uri: str

    @classmethod
    def at(cls, place: str | Path) -> Self:
        scheme, is_uri, rest = str(place).partition("://")
        if not is_uri:
            return cls(str(Path(place).expanduser().absolute()))
        if scheme != "s3" or not rest.strip("/"):
            raise SettingsError(f"the storage {place} is neither a folder nor s3://BUCKET/PREFIX; correct it")
        return cls(f"s3://{rest.strip('/')}")

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.uri}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def folder(self) -> Path | None:
        return None if self.uri.startswith("s3://") else Path(self.uri)

    @property
    def path(self) -> str:
        """The path within `filesystem`."""
        return self.uri.removeprefix("s3://")

    @property
    def filesystem(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.folder else _bucket(self.path.partition("/")[0])

    def read(self) -> bytes | None:
        """Return the file's content, or None if it is missing.

        A concurrent write never gives a partial file.
        """
        with self._explained():
            while True:
                try:
                    with self.filesystem.open_input_file(self.path) as stream:
                        content = bytes(stream.read())
                except FileNotFoundError:
                    return None
                # Arrow asks S3 for the size first, and then for that much of whatever is there by then.
                if self.folder or self.filesystem.get_file_info(self.path).size == len(content):
                    return content

    def write(self, content: bytes) -> None:
        if self.folder:
            with whole_file(self.folder) as draft:
                draft.write_bytes(content)
            return
        with self._explained(), self.filesystem.open_output_stream(self.path, compression=None) as stream:
            stream.write(content)

    def put(self, file: Path) -> None:
        if self.folder:
            with whole_file(self.folder) as draft:
                shutil.copyfile(file, draft)
            return
        with (
            file.open("rb") as source,
            self._explained(),
            self.filesystem.open_output_stream(self.path, compression=None) as stream,
        ):
            shutil.copyfileobj(source, stream, _BLOCK_BYTES)

    def get(self, file: Path) -> None:
        """Copy the stored file to `file`. The copy may be a hard link, so don't change it in place."""
        with whole_file(file) as draft:
            if self.folder:
                link_or_copy(self.folder, draft)
                return
            with draft.open("wb") as target:
                for block in self._blocks():
                    target.write(block)

    def sizes(self) -> dict[str, int]:
        """The size of each finished file under this place, by relative name."""
        with self._explained():
            found = self.filesystem.get_file_info(
                fs.FileSelector(self.path, allow_not_found=True, recursive=True)
            )
        return {
            one.path.removeprefix(f"{self.path}/"): one.size
            for one in sorted(found, key=lambda one: one.path)
            if one.is_file and one.extension != "partial"
        }

    def remove(self) -> None:
        if self.folder:
            remove(self.folder)
            return
        with self._explained():
            kind = self.filesystem.get_file_info(self.path).type
            if kind == fs.FileType.File:
                self.filesystem.delete_file(self.path)
            elif kind == fs.FileType.Directory:
                self.filesystem.delete_dir(self.path)

    def _blocks(self) -> Iterator[bytes]:
        with self._explained(), self.filesystem.open_input_file(self.path) as stream:
            yield from iter(lambda: stream.read(_BLOCK_BYTES), b"")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            what_to_check = (
                "its rights" if self.folder else "the bucket, AWS_ENDPOINT_URL and the credentials"
            )
            raise ResourceError(f"{self} can't be used ({error}); check {what_to_check}") from error


def shared_storage() -> Storage | None:
    """The current workspace's part of VISCOREF_STORAGE, for workers that don't see the workspace."""
    if not (place := os.environ.get("VISCOREF_STORAGE")):
        return None
    workspace = Workspace.of_stage()
    if workspace.submitter:
        return jobs_area(Storage.at(place), workspace.submitter.key)
    return Storage.at(place) / "local" / workspace.key


def jobs_area(storage: Storage, workspace_key: str) -> Storage:
    return storage / "workspaces" / workspace_key


def transfer_all(transfer: Callable[[Item], None], items: Iterable[Item]) -> None:
    pool = ThreadPoolExecutor(_TRANSFERS_AT_ONCE)
    try:
        list(pool.map(transfer, items))
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _bucket(name: str) -> fs.S3FileSystem:
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(name)),
        connect_timeout=5,
        request_timeout=15,
    )
