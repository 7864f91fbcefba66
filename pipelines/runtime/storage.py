"""A folder, or a prefix in S3 or Google Cloud Storage, where drivers and workers exchange files."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Self, TypeVar

from pyarrow import fs

from viscoref.core.errors import ResourceError, SettingsError
from viscoref.core.files import link_or_copy, read_json, remove, whole_file, write_json
from viscoref.core.paths import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")
TRANSFERS_AT_ONCE = 8
_SUBMITTED_VARIABLE = "VISCOREF_SUBMITTED_FILES"
_BLOCK_BYTES = 8 << 20
_GOOGLE_RETRY_SECONDS = 30  # Arrow's default is 15 minutes
_WHAT_TO_CHECK = {
    "s3": "the bucket, AWS_ENDPOINT_URL and the credentials",
    "gs": "the bucket and Google's application default credentials",
}


@dataclass(frozen=True)
class Storage:
    """A place in storage. It holds no credentials: each process that uses it finds its own."""

    uri: str

    @classmethod
    def at(cls, place: str | Path) -> Self:
        scheme, is_uri, rest = str(place).partition("://")
        if not is_uri:
            return cls(str(Path(place).expanduser().absolute()))
        if scheme not in _WHAT_TO_CHECK or not rest.strip("/"):
            raise SettingsError(
                f"the storage {place} is neither a folder nor s3://BUCKET/PREFIX or gs://BUCKET/PREFIX; "
                "correct it"
            )
        return cls(f"{scheme}://{rest.strip('/')}")

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.uri}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def scheme(self) -> str | None:
        """None for a folder."""
        return next((one for one in _WHAT_TO_CHECK if self.uri.startswith(f"{one}://")), None)

    @property
    def folder(self) -> Path | None:
        return None if self.scheme else Path(self.uri)

    @property
    def path(self) -> str:
        """The path within `filesystem`."""
        return self.uri.removeprefix(f"{self.scheme}://")

    @property
    def filesystem(self) -> fs.FileSystem:
        if self.scheme == "gs":
            return _google_storage(os.environ.get("STORAGE_EMULATOR_HOST"))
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

    def read_range(self, start: int, size: int) -> bytes:
        with self._explained(), self.filesystem.open_input_file(self.path) as stream:
            return bytes(stream.read_at(size, start))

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
            what_to_check = _WHAT_TO_CHECK[self.scheme] if self.scheme else "its rights"
            raise ResourceError(f"{self} can't be used ({error}); check {what_to_check}") from error


def shared_storage(workspace: Workspace | None = None) -> Storage | None:
    """The current workspace's part of VISCOREF_STORAGE, for workers that don't see the workspace."""
    if not (place := os.environ.get("VISCOREF_STORAGE")):
        return None
    workspace = workspace or Workspace.of_stage()
    if workspace.submitter:
        return jobs_area(Storage.at(place), workspace.submitter.key)
    return Storage.at(place) / "local" / workspace.key


def jobs_area(storage: Storage, workspace_key: str) -> Storage:
    return storage / "workspaces" / workspace_key


def note_submitted_files(originals: Mapping[Path, Storage], record: Path) -> None:
    """Tell this job's stages, and a rehearsal's, where the storage has each file that the head copied."""
    write_json(record, {str(path): storage.uri for path, storage in originals.items()})
    os.environ[_SUBMITTED_VARIABLE] = str(record)


def submitted_files() -> dict[str, Storage]:
    record = os.environ.get(_SUBMITTED_VARIABLE)
    return {path: Storage(uri) for path, uri in read_json(Path(record)).items()} if record else {}


def transfer_all(transfer: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    pool = ThreadPoolExecutor(TRANSFERS_AT_ONCE)
    try:
        return list(pool.map(transfer, items))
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


@cache
def _google_storage(emulator: str | None) -> fs.GcsFileSystem:
    """`emulator` is the address of another server than Google's, which is sent no credentials."""
    patience = timedelta(seconds=_GOOGLE_RETRY_SECONDS)
    if not emulator:
        return fs.GcsFileSystem(retry_time_limit=patience)
    scheme, _, host = emulator.rstrip("/").rpartition("://")
    return fs.GcsFileSystem(
        anonymous=True, scheme=scheme or "http", endpoint_override=host, retry_time_limit=patience
    )
