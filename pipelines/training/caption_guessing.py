"""Fitting the resolver's caption guesser on VisDial's training dialogs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from viscoref._core.formats.model_info import CorefInfo
from viscoref._core.formats.tables import shards, without_options
from viscoref._core.progress import warn
from viscoref._core.settings import CorefSettings
from viscoref.models.coref.caption_guess import CaptionGuesser
from viscoref.models.coref.inputs import Words, lower
from viscoref.pipelines.data.coref_data import CorefData, sample_outside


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
    chosen = sample_outside(taken, dialogs, settings.caption_guess_dialogs, settings.seed)
    return [(lower(one.sentences[0]), lower(one.words[len(one.sentences[0]) :])) for one in chosen]
