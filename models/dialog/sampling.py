"""Which options of a dialog a training step scores, and what it wants of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viscoref._formats.records import Dialog
from viscoref._formats.visdial import Relevance
from viscoref._settings import DialogSettings
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import PieceCache


@dataclass(frozen=True)
class Example:
    dialog: Dialog
    picture: Picture | None
    seed: int  # all its random choices follow from this, and not from the batch that it is in
    dense: Relevance | None = None  # if given, it takes the place of the true answers


class Row(NamedTuple):
    round: int  # from 0
    options: list[int]  # string ids
    targets: list[float]
    chances: list[float]  # of each option's being drawn


def sample_options(
    example: Example,
    cache: PieceCache,
    negatives: Negatives,
    settings: DialogSettings,
    rng: np.random.Generator,
) -> list[Row]:
    """In the order of the rounds."""
    if example.dense:
        return [_by_relevance(example.dialog, example.dense)]
    if settings.attention == "cross":
        return _balanced(example.dialog, settings.samples_per_dialog, rng)
    if settings.hard_negatives == "similar":  # it reads them all, and one call tokenises them faster
        cache.pieces([option for round_ in example.dialog.rounds for option in round_.options or []])
    rows = []
    for number, truth, others in _answered(example.dialog):
        options, chances = negatives.sample(truth, others, cache, rng)
        rows.append(Row(number, options, [1.0] + [0.0] * (len(options) - 1), chances.tolist()))
    return rows


def _balanced(dialog: Dialog, count: int, rng: np.random.Generator) -> list[Row]:
    """The paper's: some of the samples that a true and a random wrong answer in each round make."""
    rows = [
        Row(number, [option], [target], [1.0])
        for number, truth, others in _answered(dialog)
        for option, target in ((truth, 1.0), (others[rng.integers(len(others))], 0.0))
    ]
    return [rows[index] for index in sorted(rng.permutation(len(rows))[:count])]


def _by_relevance(dialog: Dialog, dense: Relevance) -> Row:
    options, total = dialog.rounds[dense.round_id - 1].options, sum(dense.relevance)
    assert options is not None
    return Row(dense.round_id - 1, options, [one / total for one in dense.relevance], [1.0] * len(options))


def _answered(dialog: Dialog) -> Iterator[tuple[int, int, list[int]]]:
    """Each round's number, true answer and wrong options."""
    for number, round_ in enumerate(dialog.rounds):
        if round_.options is not None and round_.true_option is not None:
            truth = round_.options[round_.true_option]
            yield number, truth, [option for option in round_.options if option != truth] or [truth]
