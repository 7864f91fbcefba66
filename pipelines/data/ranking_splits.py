"""Which training dialogs the ranker learns from, and which choose its checkpoint."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from viscoref.core.files import seed_from
from viscoref.core.progress import counted
from viscoref.core.settings import OptionsSettings
from viscoref.corpora.records import Dialog
from viscoref.corpora.tables import DIALOGS, shards, without_options
from viscoref.pipelines.data.option_pool import TooFewDialogs

Place = tuple[Path, int]  # a shard and a row


@dataclass
class RankingSplits:
    train: set[Place] = field(default_factory=set)
    holdout: set[Place] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)  # by reason


def ranking_evaluation(folder: Path) -> set[str]:
    """The identities of the val and test dialogs, which must stay out of all training for the ranker."""
    return {
        name
        for split in ("val", "test")
        for shard in shards(folder / split)
        for one in without_options(shard)
        for name in one.identities
    }


def split_dialogs(folder: Path, settings: OptionsSettings) -> RankingSplits:
    """Split into train and holdout by a hash of the picture, so that adding dialogs changes little."""
    evaluation = ranking_evaluation(folder)
    splits, candidates = RankingSplits(), []
    seen: set[frozenset[str]] = set()
    for shard in shards(folder / "train"):
        for row, dialog in enumerate(without_options(shard)):
            names = frozenset(dialog.identities)
            if names & evaluation:
                splits.left_out["in_evaluation"] += 1
            elif dialog.rounds[0].answer is None:
                splits.left_out["unanswered"] += 1
            elif names in seen:
                splits.left_out["repeated"] += 1
            else:
                seen.add(names)
                candidates.append((seed_from(settings.seed, dialog.picture), (shard, row), names))

    held: set[str] = set()
    official = 0
    for _, place, names in sorted(candidates):
        if names & held:
            splits.left_out["same_as_holdout"] += 1
        elif len(splits.holdout) < settings.holdout_dialogs:
            splits.holdout.add(place)
            held |= names
        elif not place[0].name.startswith("visdial_"):  # a shard has its file's name
            splits.train.add(place)  # the cap never takes the user's own
        elif official == settings.max_train_dialogs:
            splits.left_out["over_the_cap"] += 1
        else:
            official += 1
            splits.train.add(place)
    if candidates and not splits.train:
        raise TooFewDialogs(
            f"of {counted(len(candidates), 'training dialog')}, none is left after the holdout; add dialogs, "
            "or lower options.holdout_dialogs"
        )
    return splits


def every_place(folder: Path) -> set[Place]:
    return {(shard, row) for shard in shards(folder) for row in range(DIALOGS.open(shard).metadata.num_rows)}


def texts_at(places: Iterable[Place]) -> Iterator[Dialog]:
    """Yield the dialogs at these places, without their options."""
    for shard, rows in _rows_by_shard(places):
        dialogs = without_options(shard)
        yield from (dialogs[row] for row in rows)


def tables_at(places: Iterable[Place]) -> Iterator[pa.Table]:
    return (DIALOGS.read_arrow(shard).take(rows) for shard, rows in _rows_by_shard(places))


def _rows_by_shard(places: Iterable[Place]) -> list[tuple[Path, list[int]]]:
    rows = defaultdict(list)
    for shard, row in places:
        rows[shard].append(row)
    return [(shard, sorted(rows[shard])) for shard in sorted(rows)]
