"""Users' rewrites, split into those that the pointer trains on and those that choose its checkpoint."""

from math import ceil
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.core.progress import counted, warn
from viscoref.core.resolver_settings import CorefSettings, FineTunedSettings
from viscoref.corpora.rewrites import REWRITE_CASES, RewriteCase

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 500


def rewrite_evaluation(ingested: Path) -> set[str]:
    return {name for split in ("val", "test") for case in _cases(ingested, split) for name in case.identities}


def own_rewrites(
    ingested: Path, evaluation: set[str], settings: CorefSettings, are_alone: bool
) -> tuple[list[RewriteCase], list[RewriteCase]]:
    """Those to train on, and those to validate on. They `are_alone` if no training dialog has clusters."""
    distinct = {min(case.identities): case for case in _cases(ingested, "train")}
    train = [case for identity, case in distinct.items() if identity not in evaluation]
    share = (
        settings.pointer_share
        if isinstance(settings, FineTunedSettings) and settings.corpora.get("own")
        else 0
    )
    if train and are_alone and share < 1:
        raise InputError(
            "the only labels to train on are rewrites, which only the pointer of fine_tuned learns from; "
            "set train_coref.pointer_share to 1, and give own a share in train_coref.corpora"
        )
    if not share:
        if train:
            warn(f"with no pointer, or no share for own, it leaves out {counted(len(train), 'rewrite')}")
        return [], []
    if (val := _cases(ingested, "val")) or len(train) < 2:
        return train, val
    order = sorted(train, key=lambda case: seed_from(min(case.identities)))
    count = min(ceil(len(train) * HELD_OUT_SHARE), MAX_HELD_OUT)
    return order[count:], order[:count]


def _cases(ingested: Path, split: str) -> list[RewriteCase]:
    return list(REWRITE_CASES.read_folder(ingested / "rewrites" / split))
