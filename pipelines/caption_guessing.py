"""Fitting the resolver's caption guesser on VisDial's training dialogs."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from viscoref._files import seed_from
from viscoref._formats.model_info import CorefInfo
from viscoref._formats.tables import shards, without_options
from viscoref._progress import warn
from viscoref._settings import CorefSettings
from viscoref.models.coref.caption_guess import CaptionGuesser
from viscoref.models.coref.inputs import Words, lower, plain_dialog
from viscoref.pipelines.coref_data import CorefData


def with_caption_guesser(
    info: CorefInfo, data: CorefData, examples: Sequence[tuple[Words, Words]]
) -> tuple[CorefInfo, CorefData]:
    if not examples:
        warn("the resolver gets no caption guesser: VisDial train has no dialog outside VisPro and VD-Ref")
        return info, data
    guesser = CaptionGuesser.fitted(examples, info.settings.seed)
    return info.model_copy(update={"guessed_words": guesser.words}), replace(data, guesser=guesser)


def guessing_examples(ingested: Path, taken: set[str], settings: CorefSettings) -> list[tuple[Words, Words]]:
    """Not the labelled dialogs either: their files cut other tokens, which would put them in another fold."""
    dialogs = (one for shard in shards(ingested / "dialogs" / "train") for one in without_options(shard))
    chosen = heapq.nsmallest(
        settings.caption_guess_dialogs,
        (one for one in dialogs if not one.identities & taken),
        key=lambda one: seed_from(settings.seed, one.picture, one.turns),
    )
    sentences = (plain_dialog([one.caption, *one.turns]).sentences for one in chosen)
    return [
        (lower(caption), lower([word for turn in turns for word in turn])) for caption, *turns in sentences
    ]
