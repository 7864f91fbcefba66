"""Where a worker finds a file or folder that the driver has.

Without shared storage, a worker reads it at the driver's own path. With shared storage, the driver uploads
it, and every other machine keeps one copy in its cache folder.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock

from viscoref.core.errors import ResourceError
from viscoref.core.files import cache_folder, file_digest, folder_digest, remove, value_digest
from viscoref.core.manifest import MANIFEST_FILE
from viscoref.core.outputs import close_folder
from viscoref.core.settings import Section, path_settings
from viscoref.pipelines.runtime.storage import Storage, transfer_all

SomeSection = TypeVar("SomeSection", bound=Section)


@dataclass(frozen=True)
class _StoredCopy:
    folder: Storage  # holds one version of the file or folder, so that old ones don't pile up
    digest: str
    place: str  # its parent's name and its own, both of which a step may read
    sizes: dict[str, int]
    uploader: str  # the node or process that has the original
    identify: Callable[[], str]  # names the node or process that calls it


@dataclass(frozen=True)
class Address:
    path: Path  # absolute, as the driver sees it
    stored: _StoredCopy | None = None

    @classmethod
    def shared(cls, path: Path, storage: Storage | None, identify: Callable[[], str]) -> Self:
        """Return an address for `path`, after uploading it if there is storage.

        A worker for which `identify` returns the same as here reads the original, and downloads nothing.
        """
        path = path.absolute()
        return cls(path, _upload(path, storage / "copies", identify) if storage else None)

    @property
    def local(self) -> Path:
        """Its path on this machine, after downloading it if need be."""
        if self.stored and self.stored.identify() != self.stored.uploader:
            return _download(self.stored)
        if not self.path.parent.exists():
            raise ResourceError(
                f"a worker can't see {self.path}; mount the workspace there, or set VISCOREF_STORAGE"
            )
        return self.path


def addresses_in(settings: Section, share: Callable[[Path], Address] = Address) -> dict[str, Address]:
    """Return an address, by setting name, for each existing path that is relative or starts with "~"."""
    paths = {name: Path(value) for name, value in path_settings(settings).items()}
    return {
        name: share(path.expanduser().absolute())
        for name, path in paths.items()
        if not path.is_absolute() and path.expanduser().exists()
    }


def with_local_paths(settings: SomeSection, addresses: Mapping[str, Address]) -> SomeSection:
    """The settings with this machine's path for each of their files that has an address."""
    named = path_settings(settings).keys() & addresses.keys()
    return settings.model_copy(update={name: str(addresses[name].local) for name in named})


def _upload(path: Path, copies: Storage, identify: Callable[[], str]) -> _StoredCopy:
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file()]
        # A stage's manifest has a digest of all its files, which saves reading gigabytes.
        digest = file_digest(path / MANIFEST_FILE) if (path / MANIFEST_FILE).exists() else folder_digest(path)
    else:
        files, digest = [path], file_digest(path)
    version_folder, place = copies / value_digest(str(path))[:16], f"{path.parent.name or 'root'}/{path.name}"
    names = {Path(digest[:16], place, file.relative_to(path)).as_posix(): file for file in files}
    sizes, stored = {name: file.stat().st_size for name, file in names.items()}, version_folder.sizes()
    for older in {name.partition("/")[0] for name in stored} - {digest[:16]}:
        (version_folder / older).remove()
    missing = [name for name in names if stored.get(name) != sizes[name]]
    transfer_all(lambda name: (version_folder / name).put(names[name]), missing)
    return _StoredCopy(version_folder, digest[:16], place, sizes, identify(), identify)


def _download(copy: _StoredCopy) -> Path:
    folder = cache_folder() / "copies" / value_digest(copy.folder.uri)[:16]
    close_folder(folder, 0o077)  # the data may be private
    with FileLock(folder.with_suffix(".lock")):
        for older in set(folder.iterdir()) - {folder / copy.digest}:
            remove(older)
        missing = [
            name
            for name, size in copy.sizes.items()
            if not (folder / name).exists() or (folder / name).stat().st_size != size
        ]
        transfer_all(lambda name: (copy.folder / name).get(folder / name), missing)
    if not copy.sizes:
        (folder / copy.digest / copy.place).mkdir(parents=True, exist_ok=True)
    return folder / copy.digest / copy.place
