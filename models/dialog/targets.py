"""A training batch for the ranker: sampled options, and masked words, tags and regions."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viscoref.corpora.records import string_id
from viscoref.english.tags import TAGS
from viscoref.models.dialog.forms import Form
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Packed
from viscoref.models.dialog.utterances import NO_TAG, SubwordCache

MASKED_TAG, NOUN, PRONOUN = (TAGS.index(tag) for tag in ("MASK", "NN", "PRP"))


class Answers(NamedTuple):
    """Targets for the answer loss, which is a softmax over each row, or binary if a row has one option."""

    targets: Tensor  # [rows, options]: probabilities
    log_chances: Tensor  # [rows, options]: the log of each one's sampling probability
    weights: Tensor  # [rows]: they sum to 1 in each dialog


class Masked(NamedTuple):
    places: Tensor
    targets: Tensor
    weights: Tensor  # they sum to 1 in each dialog


class TrainingBatch(NamedTuple):
    packed: Packed
    answers: Answers
    words: Masked
    tags: Masked
    regions: Masked  # places are (picture, region)


def training_batch(
    examples: Sequence[Example],
    cache: SubwordCache,
    negatives: Negatives,
    form: Form,
    mask_id: int,
    fixed_shapes: bool = False,
) -> TrainingBatch:
    settings = form.settings
    generators = [np.random.default_rng(example.seed) for example in examples]
    samples = [
        form.sample_options(example, cache, negatives, rng)
        for example, rng in zip(examples, generators, strict=True)
    ]
    # Each call to the tokenizer is slow to start, so the whole batch's new strings go in one.
    spoken = (string_id(text) for one in examples for text in (one.dialog.caption, *one.dialog.turns))
    cache.tokenise(chain(spoken, *(row.options for sampled in samples for row in sampled)))
    windows, dialog_of_window, row_weights, rows = [], [], [], []
    for number, (example, sampled) in enumerate(zip(examples, samples, strict=True)):
        rows += sampled
        row_weights += [1 / len(sampled)] * len(sampled)
        options: dict[int, list[int]] = {}
        for row in sampled:
            options.setdefault(row.round, []).extend(row.options)
        for window in cache.windows(example.dialog, options, settings.max_positions):
            windows.append((window, example.picture))
            dialog_of_window.append(number)
    packed = form.pack(windows, fixed_shapes)

    def choose(dialog_of: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """The places to mask, with a column for each axis, and their weights. Dialogs come in order."""
        candidates = np.argwhere(dialog_of >= 0)
        dialogs = dialog_of[dialog_of >= 0]
        counts = np.bincount(dialogs, minlength=len(generators))
        draws = np.concatenate([rng.random(count) for rng, count in zip(generators, counts, strict=True)])
        is_masked = draws < settings.mask_share
        masked = torch.from_numpy(np.bincount(dialogs[is_masked])[dialogs[is_masked]])
        return torch.from_numpy(candidates[is_masked]), 1 / masked

    # The shared form never masks an option's words, because that would make it a different answer.
    dialog_of_token = np.array([*dialog_of_window, -1])[packed.windows.numpy()]
    dialog_of_token[packed.tags.numpy() == NO_TAG] = -1
    places, weights = choose(dialog_of_token)
    words = Masked(places[:, 0], packed.subwords[places[:, 0]], weights)
    packed.subwords[words.places] = mask_id

    places, weights = choose(dialog_of_token)
    true_tags = packed.tags[places[:, 0]]
    # The first constraint: a masked pronoun's target tag is "noun".
    tags = Masked(places[:, 0], true_tags.masked_fill(true_tags == PRONOUN, NOUN), weights)
    if settings.tag_loss_weight:
        packed.tags[tags.places] = MASKED_TAG

    pictured = [
        (number, picture)
        for number, (window, picture) in zip(dialog_of_window, windows, strict=True)
        for _ in range(form.picture_copies(window))
        if picture
    ]
    regions = Masked(torch.empty(0, 2, dtype=torch.long), torch.empty(0), torch.empty(0))
    if pictured:
        places, weights = choose(np.array([[number] * len(picture.boxes) for number, picture in pictured]))
        classes = torch.from_numpy(np.array([picture.class_probabilities for _, picture in pictured]))
        regions = Masked(places, classes[places.unbind(1)].float(), weights)
        packed.features.numpy()[tuple(places.numpy().T)] = 0
    answers = Answers(
        torch.from_numpy(np.array([row.targets for row in rows], np.float32)),
        torch.from_numpy(np.array([row.chances for row in rows], np.float32)).log(),
        torch.tensor(row_weights),
    )
    return TrainingBatch(packed, answers, words, tags, regions)
