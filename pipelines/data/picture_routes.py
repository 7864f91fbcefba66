"""How each picture's bytes get to the worker that detects it. A route is pickled, and called there."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from viscoref.core.errors import RecordError
from viscoref.core.files import value_digest
from viscoref.core.progress import counted, say
from viscoref.corpora.picture_files import Extent, PictureFile, zipped_files
from viscoref.pipelines.runtime.storage import Storage, submitted_files, transfer_all

Route = Callable[[], bytes]
Router = Callable[[PictureFile], Route]


def at_the_same_path(base: Path, file: PictureFile) -> Route:
    return partial(file.read, base)


def from_the_driver(base: Path, file: PictureFile) -> Route:
    try:
        return partial(bytes, file.read(base))
    except RecordError as error:
        return partial(_raise, error)


def from_storage(files: Sequence[PictureFile], base: Path, uploads: Storage) -> Router:
    """Workers read what the storage has, each picture by one range of bytes. The driver sends the rest."""
    submitted = submitted_files()
    stored = {one.path: found for one in files if (found := submitted.get(os.path.normpath(base / one.path)))}
    stored |= _stored_zips([one for one in files if one.member and one.path not in stored], base, uploads)
    if count := sum(one.path in stored for one in files):
        say(f"the workers read {count:,} of {counted(len(files), 'picture')} from the storage")
    return partial(_route, stored, base)


def _stored_zips(files: Sequence[PictureFile], base: Path, uploads: Storage) -> dict[str, Storage]:
    """A zip is uploaded only if most of it is wanted, or a few pictures would move gigabytes."""
    stored, sizes, missing = {}, uploads.sizes(), []
    for path, wanted in Counter(one.path for one in files).items():
        members = [(one.member, one.digest) for one in zipped_files(base / path)]
        name = value_digest(members)[:16]
        if sizes.get(name) == (base / path).stat().st_size:
            stored[path] = uploads / name
        elif 2 * wanted > len(members):
            say(f"uploading {Path(path).name}")
            stored[path] = uploads / name
            missing.append(path)
    transfer_all(lambda path: stored[path].put(base / path), missing)
    return stored


def _route(stored: Mapping[str, Storage], base: Path, file: PictureFile) -> Route:
    if file.path not in stored:
        return from_the_driver(base, file)
    try:
        return partial(_fetch, file, stored[file.path], file.extent(base))
    except RecordError as error:
        return partial(_raise, error)


def _fetch(file: PictureFile, storage: Storage, extent: Extent) -> bytes:
    return file.unpacked(storage.read_range(extent.start, extent.size), extent)


def _raise(error: RecordError) -> bytes:
    raise error
