"""Fitting the resolver's caption guesser on VisDial's training dialogs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load, save

from viscoref.core.model_info import CorefInfo
from viscoref.core.progress import warn
from viscoref.core.resolver_settings import FineTunedSettings
from viscoref.corpora.tables import shards, without_options
from viscoref.models.coref.caption_guess import CaptionGuesser, GuessingExample
from viscoref.models.coref.inputs import lower
from viscoref.pipelines.data.coref_data import CorefData, sample_outside
from viscoref.pipelines.data.training_objects import TrainingObjects
from viscoref.pipelines.runtime.storage import Storage


def with_caption_guesser(
    info: CorefInfo[FineTunedSettings],
    data: CorefData,
    examples: Sequence[GuessingExample],
    kept_in: Storage | None = None,
) -> tuple[CorefInfo[FineTunedSettings], CorefData]:
    """Return `info` and `data` with a fitted caption guesser. One that is saved in `kept_in` is reused."""
    if not examples:
        warn("the resolver gets no caption guesser: VisDial train has no dialog outside VisPro and VD-Ref")
        return info, data
    reads_objects = info.settings.guesses_from_objects
    if kept_in and (words := (kept_in / "words.json").read()):
        guesser = CaptionGuesser(json.loads(words), reads_objects)
        guesser.load_state_dict(load((kept_in / "weights.safetensors").read() or b""))
    else:
        guesser = CaptionGuesser.fitted(examples, info.settings.seed, reads_objects)
        if kept_in:
            (kept_in / "weights.safetensors").write(save(guesser.state_dict()))
            (kept_in / "words.json").write(json.dumps(guesser.words).encode())
    return info.model_copy(update={"guessed_words": guesser.words}), replace(data, guesser=guesser)


def guessing_examples(
    ingested: Path, excluded: set[str], settings: FineTunedSettings, objects: TrainingObjects
) -> list[GuessingExample]:
    """Sample VisDial training dialogs whose identities aren't in `excluded`.

    That excludes the labelled dialogs, whose own files tokenise them differently, which would put them in
    another fold.
    """
    dialogs = (one for shard in shards(ingested / "dialogs" / "train") for one in without_options(shard))
    return [
        GuessingExample(lower(one.sentences[0]), lower(one.words[len(one.sentences[0]) :]), one.objects or ())
        for one in objects.added_to(
            sample_outside(excluded, dialogs, settings.caption_guess_dialogs, settings.seed)
        )
    ]
