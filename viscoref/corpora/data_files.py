"""What a file's name says that it holds, and the acquire stage's list of the data files."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Literal

import pyarrow as pa

from viscoref.core.errors import InputError
from viscoref.core.streams import read_start
from viscoref.corpora.conll import has_conll_name
from viscoref.corpora.labelled import LabelledFormat, has_key, labelled_format
from viscoref.corpora.tables import Table
from viscoref.dialogs.keys import NAMES

Kind = Literal[
    "visdial", "relevance", "vispro", "vd-ref", "dialogs", "objects", "chats", "rewrites", "corpus"
]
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
TABLE_SUFFIXES = re.compile(r"\.(csv|tsv|xlsx|parquet)(\.gz)?$", re.IGNORECASE)
_COLUMNS_SUFFIXES = re.compile(r"(\.(\w*conllu?|tsv|txt)|\.gz|\.zip)+$")
_CHATS_NAME = re.compile(r"(?:gap-)?(train|val|dev|test)(?:ing|id|idation|elopment)?(?![a-z])")
_UNREAD_SUFFIXES = {
    r"\.(tar(\.\w+)?|tgz|7z|rar|bz2|xz|zst)$": "is a kind of archive that isn't read; unpack it",
    r"\.(heic|heif|avif|jxl|svg|dng|cr2|nef|arw)$": "is a kind of picture that isn't read; save it as JPEG",
    r"\.(csv|tsv|xlsx?|parquet)(\.gz)?$": (
        "is a table that isn't read; if it holds dialogs, save it as dialogs.csv"
    ),
}
_NAMES_TO_GIVE: dict[LabelledFormat, str] = {
    "chats": 'holds labelled chats; put "train.", "val." or "test." before its name',
    "rewrites": 'holds rewrites; put "train.", "val." or "test." before its name',
    "vispro": 'holds VisPro\'s labels; put "train.vispro.", "val.vispro." or "test.vispro." before its name',
    "vd-ref": 'holds VD-Ref\'s labels; put "vd-ref." before its name',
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
    keys: dict[str, str] = field(default_factory=dict)  # for a user's own dialogs or rewrites: acquire.keys


DATA_FILES = Table[DataFile](
    "data_files",
    3,
    dict.fromkeys(("name", "kind", "split", "path", "digest"), pa.string())
    | dict.fromkeys(("picture_keys", "keys"), pa.map_(pa.string(), pa.string())),
    asdict,
    lambda row: replace(
        DataFile(**row), picture_keys=dict(row.get("picture_keys", ())), keys=dict(row.get("keys", ()))
    ),
    older_versions=(1, 2),
)


def recognise(path: Path) -> DataFile | None:
    name, has_suffix = _DATA_SUFFIXES.subn("", path.name.lower())
    if not has_suffix or _unread_kind(path):
        return None
    return _named(name, str(path))


def recognise_by_content(path: Path) -> DataFile | None:
    """As `recognise`, for a file on disk. Names such as train.jsonl are common, so chats show by content."""
    if named := recognise(path):
        is_misnamed = named.kind == "dialogs" and _labels_in(path) == "chats" and not _has_turns(path)
        return None if is_misnamed else named
    stem, is_table = TABLE_SUFFIXES.subn("", path.name.lower())
    if is_table and re.fullmatch(_NAMES["dialogs"], stem):
        return DataFile(stem, "dialogs", "train", str(path))
    name = _COLUMNS_SUFFIXES.sub("", _DATA_SUFFIXES.sub("", path.name.lower()))
    if not (found := _CHATS_NAME.match(name)):
        return None
    # GAP calls its training file "development".
    split = "train" if name.startswith("gap-dev") else "val" if found[1] == "dev" else found[1]
    if (labels := _labels_in(path)) == "rewrites":  # it may lie beside a file of clusters with the same stem
        return DataFile(f"{name}.rewrites", "rewrites", split, str(path))
    return DataFile(name, "chats", split, str(path)) if labels == "chats" else None


def why_misnamed(path: Path) -> str | None:
    """For a file that wasn't recognised: the name that it needs, if it holds the resolver's labels."""
    found = _labels_in(path)
    return found and _NAMES_TO_GIVE[found]


def _has_turns(path: Path) -> bool:
    return has_key(read_start(path).lower(), tuple(NAMES["turns"].split()))


def _labels_in(path: Path) -> LabelledFormat | None:
    name = path.name.lower()
    is_text = name.endswith((".tsv", ".tsv.gz")) or not _unread_kind(path)
    if path.is_file() and is_text and (_DATA_SUFFIXES.search(name) or _COLUMNS_SUFFIXES.search(name)):
        # A zip of pictures or a text in another encoding holds no labels.
        with suppress(InputError):
            return labelled_format(path)
    return None


def why_unread(path: PurePath) -> str | None:
    """For a file that is neither a data file nor a picture: what is wrong, if it looks like one of them."""
    if reason := _unread_kind(path):
        return reason
    if has_conll_name(path):
        return 'is not read as CoNLL-2012, which is UTF-8 text whose documents start with "#begin document"'
    if path.suffix.lower() == ".conllu":
        return "is not read as CoNLL-U, which is UTF-8 text with ten columns between tabs"
    if _DATA_SUFFIXES.search(path.name.lower()):
        if _CHATS_NAME.match(path.name.lower()):
            return (
                "has no name of docs/data.md, no rewrites, and no chats with sentences and clusters in UTF-8"
            )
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
