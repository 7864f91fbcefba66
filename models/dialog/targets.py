"""A training batch for the ranker: sampled options, and masked words, tags and regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viscoref._formats.records import Dialog
from viscoref._settings import DialogSettings
from viscoref._text.tags import TAGS
from viscoref.models.dialog.negatives import Likeness, draw
from viscoref.models.dialog.packing import Packed, Picture, pack
from viscoref.models.dialog.utterances import NO_TAG, PieceCache

MASKED_TAG, NOUN, PRONOUN = (TAGS.index(tag) for tag in ("MASK", "NN", "PRP"))


@dataclass(frozen=True)
class Example:
    dialog: Dialog
    picture: Picture | None
    seed: int  # all its random choices follow from this, and not from the batch that it is in


class Masked(NamedTuple):
    places: Tensor
    targets: Tensor
    weights: Tensor  # they sum to 1 in each dialog


class TrainingBatch(NamedTuple):
    packed: Packed  # in each round, the true answer is the first option
    log_chances: Tensor  # [rounds, options]: of each one's being drawn
    round_weights: Tensor
    words: Masked
    tags: Masked
    regions: Masked  # places are (picture, region)


def training_batch(
    examples: Sequence[Example], cache: PieceCache, likeness: Likeness, settings: DialogSettings, mask_id: int
) -> TrainingBatch:
    generators = [np.random.default_rng(example.seed) for example in examples]
    windows, dialog_of_window, round_weights, chances = [], [], [], []
    for number, (example, rng) in enumerate(zip(examples, generators, strict=True)):
        options, expected = _sample_options(example.dialog, cache, likeness, settings, rng)
        chances += expected
        round_weights += [1 / len(options)] * len(options)
        for window in cache.windows(example.dialog, options, settings.max_positions):
            windows.append((window, example.picture))
            dialog_of_window.append(number)
    packed = pack(windows)

    def choose(dialog_of: Tensor) -> tuple[Tensor, Tensor]:
        places, weights = [], []
        for number, rng in enumerate(generators):
            own = (dialog_of == number).nonzero()
            places.append(own[torch.from_numpy(rng.random(len(own)) < settings.mask_share)])
            weights.append(torch.ones(len(places[-1])) / len(places[-1]))
        return torch.cat(places), torch.cat(weights)

    # Options stay whole: a masked one would be a different answer.
    dialog_of_token = torch.tensor([*dialog_of_window, -1])[packed.windows].masked_fill(
        packed.tags == NO_TAG, -1
    )
    places, weights = choose(dialog_of_token)
    words = Masked(places[:, 0], packed.pieces[places[:, 0]], weights)
    packed.pieces[words.places] = mask_id

    places, weights = choose(dialog_of_token)
    true_tags = packed.tags[places[:, 0]]
    # The first constraint: a pronoun is to be taken for a noun.
    tags = Masked(places[:, 0], true_tags.masked_fill(true_tags == PRONOUN, NOUN), weights)
    if settings.tag_loss_weight:
        packed.tags[tags.places] = MASKED_TAG

    pictured = [
        (number, picture) for number, (_, picture) in zip(dialog_of_window, windows, strict=True) if picture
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
    return TrainingBatch(
        packed, torch.tensor(chances).log(), torch.tensor(round_weights), words, tags, regions
    )


def _sample_options(
    dialog: Dialog, cache: PieceCache, likeness: Likeness, settings: DialogSettings, rng: np.random.Generator
) -> tuple[dict[int, list[int]], list[list[float]]]:
    sampled, chances = {}, []
    cache.pieces([option for round_ in dialog.rounds for option in round_.options or []])  # in one call
    for number, round_ in enumerate(dialog.rounds):
        if round_.options is not None and round_.true_option is not None:
            truth = round_.options[round_.true_option]
            others = [option for option in round_.options if option != truth] or [truth]
            cosines = likeness.to_first(cache.pieces([truth, *others]))
            chosen, expected = draw(
                cosines, settings.options_per_round - 1, settings.hard_negative_share, rng
            )
            sampled[number] = [truth, *(others[index] for index in chosen)]
            chances.append([1.0, *expected.tolist()])
    return sampled, chances
