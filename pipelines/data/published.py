"""Telling the published training sets from a user's own dialogs, whose text must not travel with a model.

Only the published files' exact names count. A user's own dialogs may come in the same formats.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from viscoref.corpora.records import CorefDialog, Dialog
from viscoref.corpora.tables import COREF_DIALOGS, without_options


def published_dialogs(ingested: Path) -> Iterator[Dialog]:
    for shard in _shards(ingested / "dialogs", "visdial_1.0_train"):
        yield from without_options(shard)


def published_vispro(ingested: Path) -> Iterator[CorefDialog]:
    for shard in _shards(ingested / "coref", "train.vispro.1.1"):
        yield from COREF_DIALOGS.read(shard)


def publication_check(ingested: Path) -> Callable[[Dialog], bool]:
    """For dialogs of later stages, which no longer say which file they came from."""

    def text_hash(dialog: Dialog) -> int:
        return hash((dialog.caption, *dialog.turns))

    published = set(map(text_hash, published_dialogs(ingested)))
    return lambda dialog: text_hash(dialog) in published


def _shards(folder: Path, file: str) -> list[Path]:
    return sorted((folder / "train").glob(f"{file}-{'[0-9]' * 5}.parquet"))
