"""Fitting the resolver's caption guesser on VisDial's training dialogs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load, save

from viscoref.core.model_info import CorefInfo
from viscoref.core.progress import warn
from viscoref.core.rehearsing import timed
from viscoref.core.resolver_settings import FineTunedSettings
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.trained_on import TrainedOn
from viscoref.models.coref.caption_guess import CaptionGuesser, GuessingExample
from viscoref.models.coref.inputs import lower
from viscoref.pipelines.data.coref_data import CorefData, sample_outside
from viscoref.pipelines.data.published import published_dialogs
from viscoref.pipelines.data.training_objects import TrainingObjects
from viscoref.pipelines.runtime.storage import Storage


def with_caption_guesser(
    info: CorefInfo[FineTunedSettings],
    data: CorefData,
    dialogs: Sequence[CorefDialog],
    kept_in: Storage | None = None,
) -> tuple[CorefInfo[FineTunedSettings], CorefData]:
    """Return `info` and `data` with a fitted caption guesser. One that is saved in `kept_in` is reused."""
    if not dialogs:
        warn("the resolver gets no caption guesser: VisDial train has no dialog outside VisPro and VD-Ref")
        return info, data
    reads_objects = info.settings.guesses_from_objects
    if kept_in and (words := (kept_in / "words.json").read()):
        guesser = CaptionGuesser(json.loads(words), reads_objects)
        guesser.load_state_dict(load((kept_in / "weights.safetensors").read() or b""))
    else:
        with timed("guesser"):
            examples = list(map(guessing_example, dialogs))
            guesser = CaptionGuesser.fitted(examples, info.settings.seed, reads_objects)
        if kept_in:
            (kept_in / "weights.safetensors").write(save(guesser.state_dict()))
            (kept_in / "words.json").write(json.dumps(guesser.words).encode())
    data = replace(data, guesser=guesser, learnt_earlier=data.learnt_earlier | TrainedOn.of(dialogs))
    return info.model_copy(update={"guessed_words": guesser.words}), data


def guessing_dialogs(
    ingested: Path, excluded: set[str], settings: FineTunedSettings, objects: TrainingObjects
) -> list[CorefDialog]:
    """Sample VisDial training dialogs whose identities aren't in `excluded`.

    That excludes the labelled dialogs, whose own files tokenise them differently, which would put them in
    another fold.
    """
    dialogs = published_dialogs(ingested)  # the guesser's words travel with the model
    return objects.added_to(sample_outside(excluded, dialogs, settings.caption_guess_dialogs, settings.seed))


def guessing_example(dialog: CorefDialog) -> GuessingExample:
    caption = dialog.sentences[0]
    return GuessingExample(lower(caption), lower(dialog.words[len(caption) :]), dialog.objects or ())
