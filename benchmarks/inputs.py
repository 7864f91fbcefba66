"""Finding the real data that a benchmark is given."""

import sys
from pathlib import Path

from viscoref.core.rejects import all_or_error
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.chats import read_chats
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.visdial import VisDialFile
from viscoref.corpora.vispro import read_whole_vispro


def val_file(folder: Path) -> VisDialFile:
    return VisDialFile(_find(folder, "visdial", "val", "visdial_1.0_val.json"))


def vispro_file(folder: Path, split: str) -> list[CorefDialog]:
    return read_whole_vispro(_find(folder, "vispro", split, f"{split}.vispro.1.1.jsonlines"), labelled=True)


def chats_file(folder: Path, split: str) -> list[CorefDialog]:
    path = _find(folder, "chats", split, f"{split}.jsonlines with labelled chats")
    return list(all_or_error(read_chats(path), path))


def _find(folder: Path, kind: str, split: str, name: str) -> Path:
    catalog = Catalog()
    catalog.add_folder(folder)
    for file in catalog.files.values():
        if (file.kind, file.split) == (kind, split):
            return Path(file.path)
    sys.exit(f"error: {folder} has no {name}; name a folder that has")
