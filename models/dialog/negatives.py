"""Choosing which of a round's wrong options to train against.

Most of the 99 are too easy to learn from, so plausible ones are drawn more often. Each score is then
lowered by the log of its sampling probability, so that the sampled softmax estimates the full one.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from viscoref.core.ranker_settings import TrainedRankerSettings
from viscoref.models.dialog.utterances import SubwordCache, Subwords

_TEMPERATURE = 0.2
_COUNT_POWER = 0.5

Chances = NDArray[np.float64]


class Negatives:
    def __init__(
        self, settings: TrainedRankerSettings, word_embeddings: Tensor, answer_counts: Mapping[int, int]
    ) -> None:
        self.settings = settings
        # Sorted arrays, in which a dialog's thousand options are looked up at once. The last id is a stop.
        counted = sorted(answer_counts.items())
        self._answers = np.array([*(answer for answer, _ in counted), np.iinfo(np.int64).max], np.int64)
        self._counts = np.array([*(count for _, count in counted), 0], np.float64)
        # Its own copy on the CPU, where batches are made.
        self._vectors = (word_embeddings - word_embeddings.mean(0)).detach().cpu()

    def sample(
        self, truth: int, others: Sequence[int], cache: SubwordCache, rng: np.random.Generator
    ) -> tuple[list[int], Chances]:
        """Return the true answer followed by the sampled negatives, and each one's sampling probability."""
        options, chances = self.sample_rounds(np.array([[truth, *others]], np.int64), cache, rng)
        return options[0].tolist(), chances[0]

    def sample_rounds(
        self, offered: NDArray[np.int64], cache: SubwordCache, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Chances]:
        """`sample` for each row of `offered`, which has a round's true answer and then its wrong options."""
        count, share = self.settings.options_per_round - 1, self.settings.hard_negative_share
        is_similar = self.settings.hard_negatives == "similar"
        if is_similar:
            cosines = np.array([self._cosines(cache.subwords(ids)) for ids in offered.tolist()], np.float64)
            weights = _mixed_with_uniform(np.exp(cosines / _TEMPERATURE), share)
        else:
            places = np.searchsorted(self._answers, offered)
            counts = 1 + self._counts[places] * (self._answers[places] == offered)
            weights = _mixed_with_uniform(counts**_COUNT_POWER, share)
        chosen, expected = _draw_rows(weights if is_similar else weights[:, 1:], count, rng)
        rows, columns = np.arange(len(offered))[:, None], np.zeros((len(offered), 1 + count), np.int64)
        columns[:, 1:] = 1 + chosen
        if is_similar:
            return offered[rows, columns], np.column_stack([np.ones(len(offered)), expected])
        # These chances don't depend on which answer is true, so the true one is corrected as well.
        # Without that, so few negatives would teach the model to shun frequent answers.
        return offered[rows, columns], np.minimum(count * weights[rows, columns], 1)

    def _cosines(self, texts: Sequence[Subwords]) -> NDArray[np.float32]:
        """The cosine between the first text and each other one, by their pretrained word embeddings."""
        ids = [subwords[0, :-1] for subwords in texts]
        starts = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
        bags = functional.embedding_bag(torch.from_numpy(np.concatenate(ids)).long(), self._vectors, starts)
        bags = functional.normalize(bags, dim=-1)
        return (bags[1:] @ bags[0]).numpy()


def _mixed_with_uniform(hard: Chances, share: float) -> Chances:
    mixed: Chances = share * hard / hard.sum(1, keepdims=True) + (1 - share) / hard.shape[1]
    return mixed


def draw(weights: Chances, count: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], Chances]:
    """`count` indices, distinct if there are that many, and how often each was expected to be drawn."""
    chosen, expected = _draw_rows(weights[None], count, rng)
    return chosen[0], expected[0]


def _draw_rows(weights: Chances, count: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], Chances]:
    expected, width = count * weights / weights.sum(1, keepdims=True), weights.shape[1]
    while count <= width and expected.max() > 1 + 1e-9:
        certain = expected >= 1
        rest = np.maximum((weights * ~certain).sum(1, keepdims=True), 1e-12)
        expected = np.where(certain, 1, weights * (count - certain.sum(1, keepdims=True)) / rest)
    # Systematic sampling: evenly spaced points over the chances laid end to end.
    chosen, points = np.empty((len(weights), count), np.int64), np.arange(count)
    for row, own in enumerate(expected):
        order = rng.permutation(width)
        chosen[row] = order.take(
            own[order].cumsum().searchsorted(rng.random() + points, "right"), mode="clip"
        )
    return chosen, np.take_along_axis(expected, chosen, 1)
