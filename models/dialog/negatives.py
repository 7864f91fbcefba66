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

from viscoref._core.settings import DialogSettings
from viscoref.models.dialog.utterances import PieceCache, Pieces

_TEMPERATURE = 0.2
_COUNT_POWER = 0.5

Chances = NDArray[np.float64]


class Negatives:
    def __init__(
        self, settings: DialogSettings, word_embeddings: Tensor, answer_counts: Mapping[int, int]
    ) -> None:
        self._settings, self._counts = settings, answer_counts
        # Its own copy on the CPU, where batches are made.
        self._vectors = (word_embeddings - word_embeddings.mean(0)).detach().cpu()

    def sample(
        self, truth: int, others: Sequence[int], cache: PieceCache, rng: np.random.Generator
    ) -> tuple[list[int], Chances]:
        """Return the true answer followed by the sampled negatives, and each one's sampling probability."""
        count, share = self._settings.options_per_round - 1, self._settings.hard_negative_share
        if self._settings.hard_negatives == "similar":
            cosines = self._cosines(cache.pieces([truth, *others])).astype(np.float64)
            chosen, expected = draw(_mixed_with_uniform(np.exp(cosines / _TEMPERATURE), share), count, rng)
            chances = np.array([1.0, *expected])
        else:
            counts = np.array([1 + self._counts.get(option, 0) for option in (truth, *others)], np.float64)
            weights = _mixed_with_uniform(counts**_COUNT_POWER, share)
            chosen, _ = draw(weights[1:], count, rng)
            # These chances don't depend on which answer is true, so the true one is corrected as well.
            # Without that, so few negatives would teach the model to shun frequent answers.
            chances = np.minimum(count * weights[[0, *(1 + chosen)]], 1)
        return [truth, *(others[index] for index in chosen)], chances

    def _cosines(self, texts: Sequence[Pieces]) -> NDArray[np.float32]:
        """The cosine between the first text and each other one, by their pretrained word embeddings."""
        ids = [pieces[0, :-1] for pieces in texts]
        starts = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
        bags = functional.embedding_bag(torch.from_numpy(np.concatenate(ids)).long(), self._vectors, starts)
        bags = functional.normalize(bags, dim=-1)
        return (bags[1:] @ bags[0]).numpy()


def _mixed_with_uniform(hard: Chances, share: float) -> Chances:
    return share * hard / float(hard.sum()) + (1 - share) / len(hard)


def draw(weights: Chances, count: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], Chances]:
    """`count` indices, distinct if there are that many, and how often each was expected to be drawn."""
    expected = count * weights / weights.sum()
    while count <= len(expected) and expected.max() > 1 + 1e-9:
        certain = expected >= 1
        expected = np.where(
            certain, 1, weights * (count - certain.sum()) / max(weights[~certain].sum(), 1e-12)
        )
    # Systematic sampling: evenly spaced points over the chances laid end to end.
    order = rng.permutation(len(expected))
    places = np.searchsorted(expected[order].cumsum(), rng.random() + np.arange(count), side="right")
    chosen = order[places.clip(max=len(order) - 1)]
    return chosen, expected[chosen]
