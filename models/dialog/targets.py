"""A training batch for the ranker: sampled options, and masked words, tags and regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viscoref._core.text.tags import TAGS
from viscoref.models.dialog.forms import Form
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Packed
from viscoref.models.dialog.utterances import NO_TAG, PieceCache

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
    cache: PieceCache,
    negatives: Negatives,
    form: Form,
    mask_id: int,
) -> TrainingBatch:
    settings = form.settings
    generators = [np.random.default_rng(example.seed) for example in examples]
    windows, dialog_of_window, row_weights, rows = [], [], [], []
    for number, (example, rng) in enumerate(zip(examples, generators, strict=True)):
        sampled = form.sample_options(example, cache, negatives, rng)
        rows += sampled
        row_weights += [1 / len(sampled)] * len(sampled)
        options: dict[int, list[int]] = {}
        for row in sampled:
            options.setdefault(row.round, []).extend(row.options)
        for window in cache.windows(example.dialog, options, settings.max_positions):
            windows.append((window, example.picture))
            dialog_of_window.append(number)
    packed = form.pack(windows)

    def choose(dialog_of: Tensor) -> tuple[Tensor, Tensor]:
        places, weights = [], []
        for number, rng in enumerate(generators):
            own = (dialog_of == number).nonzero()
            places.append(own[torch.from_numpy(rng.random(len(own)) < settings.mask_share)])
            weights.append(torch.ones(len(places[-1])) / len(places[-1]))
        return torch.cat(places), torch.cat(weights)

    # The shared form never masks an option's words, because that would make it a different answer.
    dialog_of_token = torch.tensor([*dialog_of_window, -1])[packed.windows].masked_fill(
        packed.tags == NO_TAG, -1
    )
    places, weights = choose(dialog_of_token)
    words = Masked(places[:, 0], packed.pieces[places[:, 0]], weights)
    packed.pieces[words.places] = mask_id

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
        places, weights = choose(
            torch.tensor([[number] * len(picture.boxes) for number, picture in pictured])
        )
        classes = torch.from_numpy(
            np.array([picture.class_probabilities for _, picture in pictured], np.float32)
        )
        regions = Masked(places, classes[places.unbind(1)], weights)
        packed.features[places.unbind(1)] = 0
    answers = Answers(
        torch.tensor([row.targets for row in rows]),
        torch.tensor([row.chances for row in rows]).log(),
        torch.tensor(row_weights),
    )
    return TrainingBatch(packed, answers, words, tags, regions)
