"""Finding data files and pictures by their names, and the acquire stage's list of them."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

import pyarrow as pa

from viscoref._core.errors import InputError, RecordError
from viscoref._core.files import file_digest
from viscoref._core.formats.pictures import PICTURE_SUFFIXES
from viscoref._core.formats.records import picture_key
from viscoref._core.formats.streams import is_hidden_file
from viscoref._core.formats.tables import Table

MAX_PICTURE_BYTES = 256 << 20

Kind = Literal["visdial", "relevance", "vispro", "vd-ref", "dialogs", "objects"]
_NAMES: dict[Kind, str] = {
    "relevance": r"visdial_1\.0_(train|val)_dense.*",
    "visdial": r"visdial_1\.0_(train|val|test).*",
    "vispro": r"(train|val|test)\.vispro.*",
    "vd-ref": r"vd-ref.*",
    "dialogs": r"dialogs.*",
    "objects": r"instances_.*|annotations_trainval\d{4}",
}
_DATA_SUFFIXES = re.compile(r"(\.(json|jsonl|jsonlines|gz|zip))+$")


@dataclass(frozen=True)
class DataFile:
    name: str  # without suffixes, and unique
    kind: Kind
    split: str
    path: str
    digest: str = ""


@dataclass(frozen=True)
class PictureFile:
    picture: str
    path: str
    member: str | None  # if `path` is a zip, which is read in place
    digest: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.member}" if self.member else self.path

    def read(self, base: Path) -> bytes:
        path = base / self.path
        try:
            size = _archive(path).getinfo(self.member).file_size if self.member else path.stat().st_size
            if size > MAX_PICTURE_BYTES:
                raise RecordError(f"{self.place} is larger than {MAX_PICTURE_BYTES >> 20} MiB; scale it down")
            return _archive(path).read(self.member) if self.member else path.read_bytes()
        except (OSError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise RecordError(f"{self.place} can't be read ({error}); replace it") from error


_TEXT = pa.string()
DATA_FILES = Table[DataFile](
    "data_files",
    1,
    {"name": _TEXT, "kind": _TEXT, "split": _TEXT, "path": _TEXT, "digest": _TEXT},
    asdict,
    lambda row: DataFile(**row),
)
PICTURE_FILES = Table[PictureFile](
    "picture_files",
    1,
    {"picture": _TEXT, "path": _TEXT, "member": _TEXT, "digest": _TEXT},
    asdict,
    lambda row: PictureFile(**row),
)


@dataclass
class Catalog:
    files: dict[str, DataFile] = field(default_factory=dict)
    picture_paths: list[Path] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def add_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"the data folder {folder} doesn't exist; make it, or set acquire.folder")
        # Unpacked files first: one of them stands in for the archive that it came from.
        for path in sorted(walk(folder), key=lambda path: (path.suffix.lower() in (".zip", ".gz"), path)):
            self.add(path)

    def add(self, path: Path) -> None:
        found = recognise(path)
        if found and found.name not in self.files:
            self.files[found.name] = found
        elif found:
            self.passed_over.append(
                f"{path} has the same name as {self.files[found.name].path}, which is used"
            )
        elif path.suffix.lower() in {*PICTURE_SUFFIXES, ".zip"}:
            self.picture_paths.append(path)
        elif _DATA_SUFFIXES.search(path.name.lower()):
            self.passed_over.append(f"{path} has none of the file names in docs/data.md")

    def has(self, kind: Kind, split: str) -> bool:
        return any((file.kind, file.split) == (kind, split) for file in self.files.values())

    def picture_count(self) -> int:
        """Count the pictures without reading any of them."""
        archives = [path for path in self.picture_paths if path.suffix.lower() == ".zip"]
        return (
            len(self.picture_paths) - len(archives) + sum(1 for path in archives for _ in _pictures_at(path))
        )

    def pictures(self) -> list[PictureFile]:
        chosen: dict[str, PictureFile] = {}
        for path in self.picture_paths:
            found = list(_pictures_at(path))
            if not found:
                self.passed_over.append(f"{path} holds no pictures; unpack it if it holds data files")
            for picture in found:
                first = chosen.setdefault(picture.picture, picture)
                if first is not picture:
                    self.passed_over.append(
                        f"{picture.place} has the same id as {first.place}, which is used"
                    )
        return [chosen[key] for key in sorted(chosen)]


def pictures_in(folder: Path, wanted: Collection[str]) -> dict[str, PictureFile]:
    """The wanted pictures that a folder given as --pictures holds, by their names."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give --pictures the folder that holds the pictures")
    catalog = Catalog()
    catalog.add_folder(folder.resolve())
    # Listing a loose picture reads it for its digest, so the others are left out first.
    paths = [
        one
        for one in catalog.picture_paths
        if one.suffix.lower() == ".zip" or picture_key(one.name) in wanted
    ]
    found = {file.picture: file for file in Catalog(picture_paths=paths).pictures() if file.picture in wanted}
    if not found:
        raise InputError(f"{folder} has no picture of these dialogs; name each file after its image_id")
    return found


def recognise(path: Path) -> DataFile | None:
    name, has_suffix = _DATA_SUFFIXES.subn("", path.name.lower())
    for kind, pattern in _NAMES.items():
        if has_suffix and (match := re.fullmatch(pattern, name)):
            return DataFile(name, kind, match[1] if match.groups() else "train", str(path))
    return None


def walk(folder: Path, parents: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files under `folder`, except hidden ones. Unlike rglob, this follows links to folders."""
    if folder.resolve() in parents:
        return
    for path in folder.iterdir():
        if not is_hidden_file(path.name):
            yield from walk(path, parents | {folder.resolve()}) if path.is_dir() else [path]


def _pictures_at(path: Path) -> Iterator[PictureFile]:
    try:
        if path.suffix.lower() != ".zip":
            yield PictureFile(picture_key(path.name), str(path), None, file_digest(path))
            return
        for info in _archive(path).infolist():
            if Path(info.filename).suffix.lower() in PICTURE_SUFFIXES and not is_hidden_file(info.filename):
                digest = f"{info.file_size}-{info.CRC:08x}"
                yield PictureFile(picture_key(info.filename), str(path), info.filename, digest)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} can't be read ({error}); replace or remove it") from error


@lru_cache(maxsize=8)
def _archive(path: Path) -> zipfile.ZipFile:
    """Open a zip once, because reading train2014.zip's directory takes longer than detecting a picture."""
    return zipfile.ZipFile(path)
