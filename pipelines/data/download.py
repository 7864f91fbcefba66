"""Downloads that resume, are checked, and appear whole or not at all."""

import hashlib
import json
import re
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from filelock import FileLock
from rich import progress
from rich.console import Console

from viscoref.core.errors import DownloadError, ResourceError
from viscoref.core.files import file_digest, value_digest, write_json
from viscoref.pipelines.data.sources import Source

TIMEOUT_SECONDS = (20.0, 60.0)  # to connect, and between bytes
# Only consecutive attempts without progress count, because 13 GB may need many attempts in all.
MAX_ATTEMPTS_WITHOUT_PROGRESS = 5
FIRST_PAUSE_SECONDS = 1.0
_CHUNK_BYTES = 1 << 16
_TEMPORARY_STATUSES = {408, 429, 500, 502, 503, 504}
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype\s+html|html|head|body|!--|\?xml)", re.IGNORECASE)
_SENT_A_PAGE = "the server sent a web page in place of the file, so the link may be dead"


class _Refused(Exception):
    """Asking again won't help."""


class _Interrupted(Exception):
    """Asking again may help."""


@dataclass(frozen=True)
class _Draft:
    """A partial file, and a note of which address and version of the file its bytes came from."""

    path: Path
    note: Path
    origin: str

    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def validator(self) -> str | None:
        note = _read_note(self.note)
        return note.get("validator") if note.get("origin") == self.origin else None

    def restart(self, validator: str | None) -> None:
        self.path.write_bytes(b"")
        write_json(self.note, {"origin": self.origin, "validator": validator})

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.note.unlink(missing_ok=True)


def download(source: Source, folder: Path) -> Path:
    """Fetch `source` to `folder / source.name`, unless it is there from the same address.

    Locks, partial files and receipts lie beside it, under names that begin with a dot.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f".{source.name}.lock"):
            return _download_under_lock(source, folder)
    except (_Refused, _Interrupted) as error:
        # Only the host is shown: the rest of a mirror's address may hold a password or a signature.
        raise DownloadError(
            f"{source.name} can't be downloaded from {urlsplit(source.url).hostname}: {error}; give another "
            f"address for {source.corpus or 'it'} in acquire.urls, or put "
            + (f"the corpus into corpora/{source.corpus} of" if source.corpus else "the file into")
            + " the data folder"
        ) from error
    except OSError as error:
        raise ResourceError(
            f"{source.name} can't be saved in {folder} ({error.strerror or error}); make that folder "
            "writable or free some space, then run again"
        ) from error


def _download_under_lock(source: Source, folder: Path) -> Path:
    target, receipt = folder / source.name, folder / f".{source.name}.receipt"
    origin = value_digest(source.url, source.git_blob or source.sha256)
    if target.is_file() and _read_note(receipt) == {"origin": origin, "size": target.stat().st_size}:
        return target
    # Earlier releases knew no SHA-256, and what they fetched, whole or in part, is kept if it fits.
    address = value_digest(source.url, source.git_blob)
    draft = _Draft(folder / f".{source.name}.partial", folder / f".{source.name}.resume", address)
    if source.sha256 and target.is_file() and not _fault(target, source):
        write_json(receipt, {"origin": origin, "size": target.stat().st_size})
        return target
    _fetch_with_retries(source, draft)
    if fault := _fault(draft.path, source):
        draft.discard()
        raise _Refused(fault)
    # The old receipt goes first, so that a crash can't leave it vouching for the new file.
    receipt.unlink(missing_ok=True)
    draft.path.replace(target)
    write_json(receipt, {"origin": origin, "size": target.stat().st_size})
    draft.discard()
    return target


def _fetch_with_retries(source: Source, draft: _Draft) -> None:
    furthest = draft.size() if draft.validator() else 0
    fruitless = 0
    while True:
        try:
            _fetch(source, draft)
            return
        except _Interrupted as error:
            fruitless = 0 if draft.validator() and draft.size() > furthest else fruitless + 1
            furthest = max(furthest, draft.size() if draft.validator() else 0)
            if fruitless == MAX_ATTEMPTS_WITHOUT_PROGRESS:
                raise _Interrupted(f"{error}, {fruitless} times in a row") from error
            time.sleep(FIRST_PAUSE_SECONDS * 2 ** max(fruitless - 1, 0))


def _fetch(source: Source, draft: _Draft) -> None:
    validator = draft.validator()
    # Without a validator, nothing would show that the rest belongs to the same file.
    offset = draft.size() if validator else 0
    # Ranges and lengths count the bytes as sent, so compression is declined.
    headers = {"Accept-Encoding": "identity"}
    if validator and offset:
        headers |= {"Range": f"bytes={offset}-", "If-Range": validator}
    try:
        with requests.get(source.url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            _receive(response, draft, offset, source.name)
    except requests.exceptions.SSLError as error:
        raise _Refused("no secure connection can be made (behind a proxy, set REQUESTS_CA_BUNDLE)") from error
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise _Interrupted("the server stopped answering") from error
    except requests.ConnectionError as error:
        raise _Interrupted("the server can't be reached") from error
    except (urllib3.exceptions.ProtocolError, urllib3.exceptions.SSLError) as error:
        raise _Interrupted("the connection broke") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _Refused(f"the request failed ({type(error).__name__})") from error


def _receive(response: requests.Response, draft: _Draft, offset: int, name: str) -> None:
    status = response.status_code
    if status in _TEMPORARY_STATUSES:
        raise _Interrupted(f"the server answered {status}")
    if offset and status in (206, 416):
        total = _total_if_continued(response, draft, offset)
        if total is None:
            draft.discard()
            raise _Interrupted("the server didn't continue the same file")
        if status == 416:
            return
    elif status == 200:
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() and not _is_compressed(response) else None
    else:
        raise _Refused(f"the server answered {status}")

    with _progress_bar() as bar:
        task = bar.add_task(name, total=total, completed=offset if status == 206 else 0)
        chunks = _chunks(response)
        first = next(chunks, b"")
        if status == 200:
            # Before the restart, so that a login or quota page doesn't cost the bytes already here.
            if _WEB_PAGE.match(first):
                raise _Refused(_SENT_A_PAGE)
            draft.restart(_validator(response))
        with draft.path.open("ab") as stream:
            bar.advance(task, stream.write(first))
            for chunk in chunks:
                bar.advance(task, stream.write(chunk))
    if total is not None and draft.size() != total:
        raise _Interrupted(f"the server sent {draft.size():,} bytes of {total:,}")


def _chunks(response: requests.Response) -> Iterator[bytes]:
    # Unlike `iter_content`, `read1` hands over the last bytes before a connection broke.
    while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
        yield chunk


def _total_if_continued(response: requests.Response, draft: _Draft, offset: int) -> int | None:
    """The file's full length, if the answer to a range request fits what the draft holds."""
    span = re.fullmatch(r"bytes (?:\*|(\d+)-\d+)/(\d+)", response.headers.get("Content-Range", ""))
    # Some servers honour Range and overlook If-Range.
    if not span or _is_compressed(response) or _validator(response) not in (None, draft.validator()):
        return None
    start, total = span.groups()
    if response.status_code == 416:
        return offset if int(total) == offset else None
    return int(total) if start and int(start) == offset else None


def _is_compressed(response: requests.Response) -> bool:
    return response.headers.get("Content-Encoding", "identity") != "identity"


def _validator(response: requests.Response) -> str | None:
    if _is_compressed(response):
        return None
    etag = response.headers.get("ETag")
    # If-Range takes no weak tags.
    return etag if etag and not etag.startswith("W/") else response.headers.get("Last-Modified")


def _fault(path: Path, source: Source) -> str | None:
    with path.open("rb") as stream:
        head = stream.read(_CHUNK_BYTES)
    if not head:
        return "the server sent an empty file"
    if _WEB_PAGE.match(head):
        return _SENT_A_PAGE
    if source.name.endswith(".zip") and not zipfile.is_zipfile(path):
        return "what the server sent is not a whole zip archive"
    if source.git_blob and (found := _git_blob(path)) != source.git_blob:
        return f"its git blob id is {found}, not the official file's {source.git_blob}"
    if source.sha256 and (found := file_digest(path)) != source.sha256:
        return f"its SHA-256 is {found}, not the official file's {source.sha256}"
    return None


def _git_blob(path: Path) -> str:
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


def _read_note(path: Path) -> dict[str, Any]:
    """Return {} for a missing or damaged note, which only causes a new download."""
    try:
        note = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return note if isinstance(note, dict) else {}


def _progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
