"""The transformer's two forms, which differ in how options are sampled and laid out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from viscoref.core.ranker_settings import TransformerSettings
from viscoref.corpora.records import Dialog
from viscoref.corpora.visdial import Relevance
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Packed, Picture, pack, pack_per_option
from viscoref.models.dialog.utterances import SubwordCache, Subwords, Window

# On a CPU a larger pass is slower, because the hidden states no longer fit in the caches.
_CROSS_OPTIONS_IN_PASS = {"cpu": 20, "cuda": 100}


class Row(NamedTuple):
    round: int  # from 0
    options: list[int]  # string ids
    targets: list[float]
    chances: list[float]  # the probability that each option is sampled


class Form(ABC):
    def __init__(self, settings: TransformerSettings) -> None:
        self.settings = settings

    @abstractmethod
    def sample_options(
        self, example: Example, cache: SubwordCache, negatives: Negatives, rng: np.random.Generator
    ) -> list[Row]:
        """The options that a training step scores, in the order of the rounds."""

    @abstractmethod
    def pack(self, windows: Sequence[tuple[Window, Picture | None]], fixed_shapes: bool) -> Packed: ...

    @abstractmethod
    def pack_whole(self, utterances: Sequence[Subwords], picture: Picture | None) -> Packed:
        """Pack a dialog with all its answers as a single row of a single block."""

    @abstractmethod
    def scoring_parts(self, window: Window, device_type: str) -> Iterator[Window]:
        """Split the window into parts that are scored in one forward pass each."""

    @abstractmethod
    def picture_copies(self, window: Window) -> int:
        """How many times `pack` includes the window's picture."""


class SharedForm(Form):
    """All options share one encoding of the dialog, and training takes a softmax over several."""

    def pack(self, windows: Sequence[tuple[Window, Picture | None]], fixed_shapes: bool) -> Packed:
        return pack(windows, self.settings.option_separator, fixed_shapes)

    def pack_whole(self, utterances: Sequence[Subwords], picture: Picture | None) -> Packed:
        return pack([(Window(list(utterances), []), picture)])

    def scoring_parts(self, window: Window, device_type: str) -> Iterator[Window]:
        yield window

    def picture_copies(self, window: Window) -> int:
        return 1

    def sample_options(
        self, example: Example, cache: SubwordCache, negatives: Negatives, rng: np.random.Generator
    ) -> list[Row]:
        return sample_for_softmax(example, cache, negatives, rng)


class CrossForm(Form):
    """The paper's form: each option is encoded with its own copy of the dialog, and is judged on its own."""

    def pack(self, windows: Sequence[tuple[Window, Picture | None]], fixed_shapes: bool) -> Packed:
        return pack_per_option(windows, fixed_shapes)

    def pack_whole(self, utterances: Sequence[Subwords], picture: Picture | None) -> Packed:
        last_round = (len(utterances) - 2, [utterances[-1]])
        return pack_per_option([(Window(list(utterances[:-1]), [last_round]), picture)])

    def scoring_parts(self, window: Window, device_type: str) -> Iterator[Window]:
        size = _CROSS_OPTIONS_IN_PASS[device_type]
        for question, options in window.options:
            for first in range(0, len(options), size):
                yield Window(window.utterances, [(question, options[first : first + size])])

    def picture_copies(self, window: Window) -> int:
        return sum(len(options) for _, options in window.options)

    def sample_options(
        self, example: Example, cache: SubwordCache, negatives: Negatives, rng: np.random.Generator
    ) -> list[Row]:
        """Make a true and a random wrong sample for each round, and keep `samples_per_dialog` of them."""
        if example.dense:
            return [_by_relevance(example.dialog, example.dense)]
        rows = [
            Row(number, [option], [target], [1.0])
            for number, (truth, *others) in _answered(example.dialog)
            for option, target in ((truth, 1.0), (others[rng.integers(len(others))], 0.0))
        ]
        return [
            rows[index] for index in sorted(rng.permutation(len(rows))[: self.settings.samples_per_dialog])
        ]


# By the setting `attention`.
FORMS: dict[str, type[SharedForm | CrossForm]] = {"shared": SharedForm, "cross": CrossForm}


def sample_for_softmax(
    example: Example, cache: SubwordCache, negatives: Negatives, rng: np.random.Generator
) -> list[Row]:
    """Each round's true answer with some wrong ones. The rankers that have no form train on these too."""
    if example.dense:
        return [_by_relevance(example.dialog, example.dense)]
    if negatives.settings.hard_negatives == "similar":  # this needs every option, and one call is faster
        cache.subwords([option for round_ in example.dialog.rounds for option in round_.options or []])
    rows, targets = list[Row](), [1.0] + [0.0] * (negatives.settings.options_per_round - 1)
    # Neighbouring rounds with as many options, which usually means all, are sampled together.
    for _, group in groupby(_answered(example.dialog), lambda round_: len(round_[1])):
        numbers, offered = zip(*group, strict=True)
        options, chances = negatives.sample_rounds(np.array(offered, np.int64), cache, rng)
        rows += map(Row, numbers, options.tolist(), repeat(targets), chances.tolist())
    return rows


def _by_relevance(dialog: Dialog, dense: Relevance) -> Row:
    options, total = dialog.rounds[dense.round_id - 1].options, sum(dense.relevance)
    assert options is not None
    return Row(dense.round_id - 1, options, [one / total for one in dense.relevance], [1.0] * len(options))


def _answered(dialog: Dialog) -> Iterator[tuple[int, list[int]]]:
    """Each round's number, and its true answer followed by its wrong options."""
    for number, round_ in enumerate(dialog.rounds):
        if round_.options is not None and round_.true_option is not None:
            truth = round_.options[round_.true_option]
            yield number, [truth, *([option for option in round_.options if option != truth] or [truth])]
