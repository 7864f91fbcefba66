"""Picture files, which lie loose or in a zip, and the acquire stage's list of them."""

import hashlib
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Self

import pyarrow as pa

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import file_digest
from viscoref.core.pictures import MAX_PICTURE_BYTES
from viscoref.core.streams import is_hidden_file
from viscoref.corpora.records import picture_key
from viscoref.corpora.tables import Table

_ZIP_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the two fields before a member's data
# Threads that share a ZipFile misread it in Python 3.12 and 3.13.
_ZIP_LOCK = Lock()


@dataclass(frozen=True)
class Extent:
    """Where in its file a picture's bytes are. With this, a zip's member is read without its directory."""

    start: int
    size: int
    member: zipfile.ZipInfo | None


@dataclass(frozen=True)
class PictureFile:
    picture: str
    path: str
    member: str | None  # if `path` is a zip, which is read in place
    digest: str

    @classmethod
    def loose(cls, path: Path) -> Self:
        """It has no digest yet, because that takes reading the whole file."""
        return cls(picture_key(path.name), str(path), None, "")

    def with_digest(self) -> Self:
        try:
            return self if self.digest else replace(self, digest=file_digest(Path(self.path)))
        except OSError as error:
            raise InputError(f"{self.path} can't be read ({error}); replace or remove it") from error

    @property
    def place(self) -> str:
        return f"{self.path}:{self.member}" if self.member else self.path

    def read(self, base: Path) -> bytes:
        path = base / self.path
        with self._explained(), _ZIP_LOCK if self.member else nullcontext():
            self._checked_size(path)
            return _archive(path).read(self.member) if self.member else path.read_bytes()

    def extent(self, base: Path) -> Extent:
        path = base / self.path
        with self._explained(), _ZIP_LOCK:
            size = self._checked_size(path)
            if not self.member:
                return Extent(0, size, None)
            member = _archive(path).getinfo(self.member)
            # Opening the member finds a password or a damaged header.
            with _archive(path).open(self.member), path.open("rb") as stream:
                stream.seek(member.header_offset)
                fields = sum(_ZIP_HEADER.unpack(stream.read(_ZIP_HEADER.size)))
                return Extent(stream.tell() + fields, member.compress_size, member)

    def unpacked(self, content: bytes, extent: Extent) -> bytes:
        """What `read` gives, from the bytes at its extent."""
        if not extent.member:
            return content
        with self._explained():
            return zipfile.ZipExtFile(io.BytesIO(content), "r", extent.member).read()

    def _checked_size(self, path: Path) -> int:
        size = _archive(path).getinfo(self.member).file_size if self.member else path.stat().st_size
        if size > MAX_PICTURE_BYTES:
            raise RecordError(f"{self.place} is larger than {MAX_PICTURE_BYTES >> 20} MiB; scale it down")
        return size

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise RecordError(f"{self.place} can't be read ({error}); replace it") from error


@dataclass(frozen=True)
class EmbeddedPicture(PictureFile):
    """A picture that a file of dialogs holds as a data URI. `path` is that file's."""

    content: bytes = field(repr=False, compare=False)

    @classmethod
    def of(cls, content: bytes, path: Path) -> Self:
        digest = hashlib.sha256(content).hexdigest()
        return cls(f"data-{digest[:16]}", str(path), None, digest, content)

    def read(self, base: Path) -> bytes:
        return self.content

    def saved_in(self, folder: Path) -> PictureFile:
        """Later stages read pictures from files."""
        folder.mkdir(exist_ok=True)
        (folder / self.picture).write_bytes(self.content)
        return PictureFile(self.picture, str(folder / self.picture), None, self.digest)


PICTURE_FILES = Table[PictureFile](
    "picture_files",
    1,
    dict.fromkeys(("picture", "path", "member", "digest"), pa.string()),
    asdict,
    lambda row: PictureFile(**row),
)


def zipped_files(path: Path) -> Iterator[PictureFile]:
    """Every file in a zip, whether it is a picture or not."""
    try:
        members = _archive(path).infolist()
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} can't be read ({error}); replace or remove it") from error
    for info in members:
        if not (info.is_dir() or is_hidden_file(info.filename)):
            digest = f"{info.file_size}-{info.CRC:08x}"
            yield PictureFile(picture_key(info.filename), str(path), info.filename, digest)


@lru_cache(maxsize=8)
def _archive(path: Path) -> zipfile.ZipFile:
    """Open a zip once, because reading train2014.zip's directory takes longer than detecting a picture."""
    return zipfile.ZipFile(path)
