"""What a file's name says that it holds, and the acquire stage's list of the data files."""

import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Literal

import pyarrow as pa

from viscoref._core.formats.tables import Table

Kind = Literal["visdial", "relevance", "vispro", "vd-ref", "dialogs", "objects"]
_NAMES: dict[Kind, str] = {
    "relevance": r"visdial_1\.0_(train|val)_dense.*",
    "visdial": r"visdial_1\.0_(train|val|test).*",
    "vispro": r"(train|val|test)\.vispro.*",
    "vd-ref": r"vd-ref.*",
    "dialogs": r"dialogs.*",
    "objects": r"instances_.*|annotations_trainval\d{4}",
}
# Notepad adds ".txt" to whatever name it is given.
_DATA_SUFFIXES = re.compile(r"(\.(json|jsonl|jsonlines|ndjson)(\.txt)?|\.gz|\.zip)+$")
_UNREAD_SUFFIXES = {
    r"\.(tar(\.\w+)?|tgz|7z|rar|bz2|xz|zst)$": "is a kind of archive that isn't read; unpack it",
    r"\.(heic|heif|avif|jxl|svg|dng|cr2|nef|arw)$": "is a kind of picture that isn't read; save it as JPEG",
    r"\.(csv|tsv|xlsx?|parquet)(\.gz)?$": "is a table, which isn't read; write its dialogs as dialogs.jsonl",
}


@dataclass(frozen=True)
class DataFile:
    name: str  # without suffixes, and unique
    kind: Kind
    split: str
    path: str
    digest: str = ""
    # For a user's own dialogs: the key of each named picture whose key isn't simply its `picture_key`.
    picture_keys: dict[str, str] = field(default_factory=dict)


DATA_FILES = Table[DataFile](
    "data_files",
    2,
    dict.fromkeys(("name", "kind", "split", "path", "digest"), pa.string())
    | {"picture_keys": pa.map_(pa.string(), pa.string())},
    asdict,
    lambda row: replace(DataFile(**row), picture_keys=dict(row.get("picture_keys", ()))),
    older_versions=(1,),
)


def recognise(path: Path) -> DataFile | None:
    name, has_suffix = _DATA_SUFFIXES.subn("", path.name.lower())
    if not has_suffix or _unread_kind(path):
        return None
    return _named(name, str(path))


def why_unread(path: PurePath) -> str | None:
    """For a file that is neither a data file nor a picture: what is wrong, if it looks like one of them."""
    if reason := _unread_kind(path):
        return reason
    if _DATA_SUFFIXES.search(path.name.lower()):
        return "has none of the file names in docs/data.md"
    if _named(path.name.lower(), ""):
        return "has a data file's name but not its suffix; if it holds JSON, end the name in .json or .jsonl"
    return None


def _named(name: str, path: str) -> DataFile | None:
    for kind, pattern in _NAMES.items():
        if match := re.fullmatch(pattern, name):
            return DataFile(name, kind, match[1] if match.groups() else "train", path)
    return None


def _unread_kind(path: PurePath) -> str | None:
    return next(
        (why for suffix, why in _UNREAD_SUFFIXES.items() if re.search(suffix, path.name.lower())), None
    )
