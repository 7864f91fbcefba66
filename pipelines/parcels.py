"""Sending a value to workers, with the files that it names.

Without shared storage, workers read those files where the driver has them. With it, the driver uploads
them, and each other node keeps one copy in its cache folder.
"""

import io
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from filelock import FileLock

from viscoref._errors import ResourceError
from viscoref._files import cache_folder, file_digest, folder_digest, remove, value_digest
from viscoref._formats.manifest import MANIFEST_FILE
from viscoref._settings import Section, relative_paths
from viscoref.pipelines.storage import Storage, transfer_all

Value = TypeVar("Value")


class _Copy(NamedTuple):
    """A file or folder in storage. A slot holds one version of it, so that old ones don't pile up."""

    slot: Storage
    digest: str
    place: str  # its parent's name and its own, which steps may read
    sizes: dict[str, int]


class Parcel(Generic[Value]):
    def __init__(self, value: Value, storage: Storage | None, sender: str) -> None:
        """`sender` and `open`'s `receiver` are equal where both see the same files."""
        self._sender, self._cwd, self._home = sender, Path.cwd(), Path.home()
        paths: set[Path] = set()
        self._named: set[str] = set()

        def note(part: object) -> str | None:
            if isinstance(part, Section):
                self._named |= relative_paths(part, self._cwd)
            if not isinstance(part, Path):
                return None
            paths.add(part)
            return str(part)

        self._pickled = _dumps(value, note)
        paths |= set(map(Path, self._named))
        self._copies = (
            {str(path): _upload(path.absolute(), storage / "copies") for path in paths} if storage else None
        )

    def open(self, receiver: str) -> Value:
        """Also moves to a folder in which the relative paths of params.yaml mean what they did."""
        if self._home.is_dir():
            os.environ["HOME"] = str(self._home)
        places: dict[str, Path] = {}
        if self._copies is not None and receiver != self._sender:
            places = {path: _download(copy) for path, copy in self._copies.items()}
            if self._named:
                os.chdir(_linked({name: places[str(Path(name))] for name in self._named}))
        elif self._cwd.is_dir():
            os.chdir(self._cwd)

        def find(path: str) -> Path:
            found = places.get(path, Path(path))
            if receiver != self._sender and not found.parent.exists():
                raise ResourceError(
                    f"a worker can't see {found}; mount the workspace there, or set VISCOREF_STORAGE"
                )
            return found

        value: Value = _loads(self._pickled, find)
        return value


def _dumps(value: object, reference: Callable[[object], str | None]) -> bytes:
    class Packer(pickle.Pickler):
        persistent_id = staticmethod(reference)

    Packer(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def _loads(pickled: bytes, find: Callable[[str], Path]) -> Any:
    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(find)

    return Unpacker(io.BytesIO(pickled)).load()


def _upload(path: Path, copies: Storage) -> _Copy:
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file()]
        # A stage's manifest has a digest of all its files, which saves reading gigabytes.
        digest = file_digest(path / MANIFEST_FILE) if (path / MANIFEST_FILE).exists() else folder_digest(path)
    else:
        files, digest = [path], file_digest(path)
    slot, place = copies / value_digest(str(path))[:16], f"{path.parent.name or 'root'}/{path.name}"
    names = {Path(digest[:16], place, file.relative_to(path)).as_posix(): file for file in files}
    sizes, stored = {name: file.stat().st_size for name, file in names.items()}, slot.sizes()
    for older in {name.partition("/")[0] for name in stored} - {digest[:16]}:
        (slot / older).remove()
    missing = [name for name in names if stored.get(name) != sizes[name]]
    transfer_all(lambda name: (slot / name).put(names[name]), missing)
    return _Copy(slot, digest[:16], place, sizes)


def _download(copy: _Copy) -> Path:
    folder = cache_folder() / "copies" / value_digest(copy.slot.uri)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        for older in set(folder.iterdir()) - {folder / copy.digest}:
            remove(older)
        missing = [
            name
            for name, size in copy.sizes.items()
            if not (folder / name).exists() or (folder / name).stat().st_size != size
        ]
        transfer_all(lambda name: (copy.slot / name).get(folder / name), missing)
    if not copy.sizes:
        (folder / copy.digest / copy.place).mkdir(parents=True, exist_ok=True)
    return folder / copy.digest / copy.place


def _linked(places: dict[str, Path]) -> Path:
    folder = cache_folder() / "copies" / value_digest({name: str(to) for name, to in places.items()})[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        for name, target in sorted(places.items()):
            if not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(target)
    return folder
