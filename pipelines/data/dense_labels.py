"""The training rounds that have graded relevance, for fine-tuning the ranker towards NDCG."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.core.progress import counted
from viscoref.corpora.records import Dialog
from viscoref.corpora.tables import DIALOGS, RELEVANCE, shards
from viscoref.corpora.visdial import Relevance

DENSE_FILE = "dense.parquet"
_ONE_HELD_OUT_IN = 10

Graded = tuple[Dialog, Relevance]


@dataclass(frozen=True)
class DenseLabels:
    train: list[Graded]
    holdout: list[Graded]  # their NDCG chooses the checkpoint


def usable_labels(labels: Iterable[Relevance], dialogs: Iterable[Dialog]) -> Iterator[Relevance]:
    """Yield the labels that belong to exactly one dialog, and to a round that has options.

    Pass `dialogs` as ingested: the grades are for a file's own options, not for generated ones.
    """
    by_picture = {label.picture: label for label in labels if any(label.relevance)}
    graded = [dialog for dialog in (dialogs if by_picture else ()) if dialog.picture in by_picture]
    uses = Counter(dialog.picture for dialog in graded)
    for dialog in graded:
        label = by_picture[dialog.picture]
        # Labels name a picture, so with two dialogs about it they could be either's.
        is_sole = uses[dialog.picture] == 1
        if is_sole and label.round_id <= len(dialog.rounds) and dialog.rounds[label.round_id - 1].options:
            yield label


def graded_dialogs(tables: Iterable[pa.Table], pictures: Collection[str]) -> Iterator[Dialog]:
    """Yield the dialogs about `pictures`. Filtering in Arrow avoids minutes of converting the rest."""
    for table in tables if pictures else ():
        found = table.filter(pc.is_in(table["picture"], pa.array(list(pictures))))
        yield from map(DIALOGS.from_row, found.to_pylist())


def load_dense_labels(options: Path) -> DenseLabels:
    labels = {label.picture: label for label in RELEVANCE.read(options / DENSE_FILE)}
    if len(labels) < 2:
        raise InputError(
            f"there are both dense labels and options for {counted(len(labels), 'training dialog')}; add "
            "visdial_1.0_train_dense_sample.json beside the official train file, or set dense_steps to 0"
        )
    tables = map(DIALOGS.read_arrow, shards(options / "train"))
    graded = [(one, labels[one.picture]) for one in graded_dialogs(tables, labels)]
    graded.sort(key=lambda pair: seed_from(pair[0].picture))
    held = max(len(graded) // _ONE_HELD_OUT_IN, 1)
    return DenseLabels(graded[held:], graded[:held])
