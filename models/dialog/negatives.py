"""Choosing which of a round's wrong options to train against.

Most of the 99 are plainly wrong and teach nothing. So those worded like the true answer are drawn more often,
and each one's score is lowered by the log of its chance. The softmax over a few then estimates the one over
all, whatever the chances are.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from viscoref.models.dialog.utterances import Pieces

_TEMPERATURE = 0.2


class Likeness:
    """By the pretrained word embeddings, of which it keeps its own copy on the CPU."""

    def __init__(self, word_embeddings: Tensor) -> None:
        self._vectors = (word_embeddings - word_embeddings.mean(0)).detach().cpu()

    def to_first(self, texts: Sequence[Pieces]) -> NDArray[np.float32]:
        """Each later text's cosine with the first."""
        ids = [pieces[0, :-1] for pieces in texts]
        starts = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
        bags = functional.embedding_bag(torch.from_numpy(np.concatenate(ids)).long(), self._vectors, starts)
        bags = functional.normalize(bags, dim=-1)
        return (bags[1:] @ bags[0]).numpy()


def draw(
    cosines: NDArray[np.float32], count: int, hard_share: float, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """`count` indices, distinct if there are that many, and how often each was expected to be drawn."""
    hard = np.exp(cosines.astype(np.float64) / _TEMPERATURE)
    weights = hard_share * hard / hard.sum() + (1 - hard_share) / len(hard)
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
