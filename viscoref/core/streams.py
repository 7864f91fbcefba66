"""Opening a user's file, however it was saved: zipped or gzipped, UTF-8, UTF-16 or Windows-1252."""

import codecs
import gzip
import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from pydantic import ValidationError

from viscoref.core.errors import InputError, RecordError
from viscoref.core.rejects import Record, Rejection

MAX_STREAMED_BYTES = 16 << 30
MAX_LOADED_BYTES = 512 << 20
_MAX_BROKEN_IN_A_ROW = 100
_START_BYTES = 1 << 20
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")  # with files, empty, and in parts


def _as_windows_1252(error: Any) -> tuple[str, int]:
    """A byte that is not UTF-8 is read as Excel and Notepad meant it."""
    return error.object[error.start : error.end].decode("cp1252", "surrogateescape"), error.end


codecs.register_error("cp1252", _as_windows_1252)


class Utf8Stream:
    """The text of a file as UTF-8 bytes, without a byte-order mark."""

    def __init__(self, stream: IO[bytes], path: Path, limit: int) -> None:
        self._stream, self._path, self._limit = stream, path, limit
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(stream.read(4)))()
        stream.seek(0)

    def read(self, size: int) -> bytes:
        while True:
            chunk = self._stream.read(size)
            if self._stream.tell() > self._limit:
                raise _too_large(self._path, self._limit)
            text = self._decoder.decode(chunk, final=size > 0 and not chunk)
            # Part of a character gives no text, which the caller would take for the end.
            if text or not chunk:
                return text.encode()


@contextmanager
def open_utf8(path: Path, limit: int = MAX_STREAMED_BYTES, member: str | None = None) -> Iterator[Utf8Stream]:
    """`member` names a file in a zip that holds several."""
    with _open_unpacked(path, limit, member) as stream:
        yield Utf8Stream(stream, path, limit)


@contextmanager
def open_text(path: Path, limit: int = MAX_STREAMED_BYTES) -> Iterator[io.TextIOWrapper]:
    """Line endings are kept."""
    with _open_unpacked(path, limit, None) as stream:
        if limit < MAX_STREAMED_BYTES and stream.seek(limit) == limit and stream.read(1):
            raise _too_large(path, limit)
        stream.seek(0)
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        yield io.TextIOWrapper(stream, encoding, errors="cp1252" if "8" in encoding else None, newline="")


@contextmanager
def _open_unpacked(path: Path, limit: int, member: str | None) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
            if not stream.seekable():
                raise InputError(f"{path} is a pipe, which can be read only once; save it as a file")
            magic = stream.read(4)
            stream.seek(0)
            if magic.startswith(b"\x1f\x8b"):
                stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
            elif magic in _ZIP_STARTS:
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive, path, limit, member)))
            yield stream
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from error
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is a damaged archive ({error}); fetch or pack it again") from error
    except NotImplementedError as error:
        raise InputError(f"{path} is a kind of zip that can't be read ({error}); unpack it") from error
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror or error}; check the file") from error


def read_text(path: Path, limit: int) -> str:
    return b"".join(_chunks(path, limit)).decode()


def read_start(path: Path) -> str:
    """Enough of the text to tell its format by."""
    with open_utf8(path) as stream:
        return stream.read(_START_BYTES).decode()


def text_digest(path: Path) -> str:
    """A digest that is the same however the file is packed or encoded, and whatever its line endings."""
    digest = hashlib.sha256()
    for chunk in _chunks(path, MAX_STREAMED_BYTES):
        digest.update(chunk.translate(None, b"\r\n"))
    return digest.hexdigest()


def _chunks(path: Path, limit: int) -> Iterator[bytes]:
    with open_utf8(path, limit) as stream:
        yield from iter(lambda: stream.read(1 << 20), b"")


def is_hidden_file(name: str) -> bool:
    """Whether a path inside a folder or an archive is hidden, or was put there by macOS."""
    return any((part.startswith(".") and part != "..") or part == "__MACOSX" for part in Path(name).parts)


def read_records(
    path: Path, parse: Callable[[Any], Record], name: Callable[[Record], str] | None
) -> Iterator[Record | Rejection]:
    """Parse each record of a JSON Lines file or a JSON array. No two may have the same `name`."""
    return parse_records(json_values(path), parse, name)


def parse_records(
    values: Iterable[tuple[str, Any] | Rejection],
    parse: Callable[[Any], Record],
    name: Callable[[Record], str] | None,
) -> Iterator[Record | Rejection]:
    """`values` has each record's place in its file, and its value."""
    seen = set()
    for found in values:
        if isinstance(found, Rejection):
            yield found
            continue
        place, value = found
        try:
            record = parse(value)
            if name:
                if name(record) in seen:
                    raise RecordError(f"{name(record)} occurs twice")
                seen.add(name(record))
        except (ValidationError, RecordError) as error:
            yield Rejection.of(place, error)
        else:
            yield record


def json_values(path: Path) -> Iterator[tuple[str, Any] | Rejection]:
    text = read_text(path, MAX_LOADED_BYTES).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise InputError(f"{path} is empty; fill it or remove it")
    decoder, content = json.JSONDecoder(), re.compile(r"[^\s\ufeff]")
    position, counted, line, broken = 0, 0, 1, 0
    while found := content.search(text, position):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # Each error costs a pass over the text before it, so a large file of them would take hours.
            if (broken := broken + 1) == _MAX_BROKEN_IN_A_ROW:
                raise InputError(
                    f"{path} has {broken} lines in a row that are not valid JSON ({error}); "
                    "write one JSON object a line"
                ) from error
            yield Rejection(f"line {line}", f"not valid JSON ({error})")
            position = _next_record(text, start)
            continue
        broken = 0
        if isinstance(value, list):
            yield from ((f"record {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _next_record(text: str, start: int) -> int:
    """Where to go on after a broken record: the next line, or past its body if it was pretty-printed."""
    spans_lines = re.compile(r"[{\[][ \t]*\n").match(text, start)
    found = re.compile(r"\n(?=\{)" if spans_lines else r"\n").search(text, start)
    return found.end() if found else len(text)


def _only_member(archive: zipfile.ZipFile, path: Path, limit: int, name: str | None) -> zipfile.ZipInfo:
    members = [info for info in archive.infolist() if not info.is_dir() and not is_hidden_file(info.filename)]
    members = [info for info in members if name in (None, info.filename)]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files; unpack it, or zip each file alone")
    if members[0].flag_bits & 1:
        raise InputError(f"{path} is encrypted; unpack it")
    if members[0].file_size > limit:
        raise _too_large(path, limit)
    return members[0]


def _too_large(path: Path, limit: int) -> InputError:
    return InputError(f"{path} holds more than {limit >> 20:,} MiB of text; split it into several files")
