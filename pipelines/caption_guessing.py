"""Fitting the resolver's caption guesser on VisDial's training dialogs."""

import heapq
from dataclasses import replace
from pathlib import Path

from viscoref._errors import InputError
from viscoref._files import seed_from
from viscoref._formats.tables import shards, without_options
from viscoref._settings import CorefSettings
from viscoref.models.coref.caption_guess import CaptionGuesser
from viscoref.models.coref.inputs import Words, lower, plain_dialog
from viscoref.pipelines.training.coref import CorefTask


def with_caption_guesser(task: CorefTask, ingested: Path) -> CorefTask:
    guesser = CaptionGuesser.fitted(_examples(ingested, task.data.taken, task.settings), task.settings.seed)
    info = task.info.model_copy(update={"guessed_words": guesser.words})
    return CorefTask(info, replace(task.data, guesser=guesser))


def _examples(ingested: Path, taken: set[str], settings: CorefSettings) -> list[tuple[Words, Words]]:
    """Not the labelled dialogs either: their files cut other tokens, which would put them in another fold."""
    dialogs = (one for shard in shards(ingested / "dialogs" / "train") for one in without_options(shard))
    chosen = heapq.nsmallest(
        settings.caption_guess_dialogs,
        (one for one in dialogs if not one.identities & taken),
        key=lambda one: seed_from(settings.seed, one.picture, one.turns),
    )
    if not chosen:
        raise InputError(
            "guessing captions needs VisDial dialogs that are in neither VisPro nor VD-Ref; "
            "add more to visdial_1.0_train.json, or set train_coref.caption_guess_dialogs to 0"
        )
    sentences = (plain_dialog([one.caption, *one.turns]).sentences for one in chosen)
    return [
        (lower(caption), lower([word for turn in turns for word in turn])) for caption, *turns in sentences
    ]
