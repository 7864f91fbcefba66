"""Which training dialogs the ranker learns from, and which choose its checkpoint."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from viscoref._files import seed_from
from viscoref._formats.records import Dialog
from viscoref._formats.tables import DIALOGS, shards
from viscoref._settings import OptionsSettings
from viscoref.pipelines.option_pool import TooFewDialogs

Place = tuple[Path, int]  # a shard and a row


@dataclass
class RankingSplits:
    train: set[Place] = field(default_factory=set)
    holdout: set[Place] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)  # by reason


def ranking_evaluation(folder: Path) -> set[str]:
    """The identities of the dialogs that nothing which trains the ranker may see."""
    return {
        name
        for split in ("val", "test")
        for one in DIALOGS.read_folder(folder / split)
        for name in one.identities
    }


def split_dialogs(folder: Path, settings: OptionsSettings) -> RankingSplits:
    """Choices go by a hash of the picture, so that they change little when dialogs are added."""
    evaluation = ranking_evaluation(folder)
    splits, candidates = RankingSplits(), []
    for shard in shards(folder / "train"):
        for row, dialog in enumerate(DIALOGS.read(shard)):
            names = dialog.identities
            if names & evaluation:
                splits.left_out["in_evaluation"] += 1
            elif dialog.rounds[0].answer is None:
                splits.left_out["unanswered"] += 1
            else:
                candidates.append((seed_from(settings.seed, dialog.picture), (shard, row), names))

    held: set[str] = set()
    for _, place, names in sorted(candidates):
        if names & held:
            splits.left_out["same_as_holdout"] += 1
        elif len(splits.holdout) < settings.holdout_dialogs:
            splits.holdout.add(place)
            held |= names
        elif len(splits.train) == settings.max_train_dialogs:
            splits.left_out["over_the_cap"] += 1
        else:
            splits.train.add(place)
    if candidates and not splits.train:
        raise TooFewDialogs(
            f"none of the {len(candidates)} training dialogs is left after the holdout; add dialogs, or "
            "lower options.holdout_dialogs"
        )
    return splits


def dialogs_at(places: set[Place]) -> Iterator[Dialog]:
    for shard in sorted({shard for shard, _ in places}):
        table = DIALOGS.read_arrow(shard)
        rows = [row for row in range(len(table)) if (shard, row) in places]
        yield from map(DIALOGS.from_row, table.take(rows).to_pylist())
