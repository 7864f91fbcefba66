"""How likely each phrase of a pool is to come from the dialog's own caption.

Links teach this only for the phrases that a pronoun refers to, and mixed up with which pronoun does. A loss
of its own teaches it for all thirty, and so teaches the resolver what the objects say about the caption.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.models.base import feed_forward
from viscoref.models.coref.batches import MentionBatch
from viscoref.models.coref.caption_guess import FIT_FEATURES
from viscoref.models.coref.scorers import Phrases

_DIALOG_FEATURES = 6
_OBJECT_FEATURES = 5
_HIDDEN_WIDTH = 64
_PRIOR_LOGIT = -2.5  # about three phrases of thirty


def dialog_features(pool: Phrases, mentions: Phrases, found: MentionBatch, topic: Tensor) -> Tensor:
    """How often the dialog uses each phrase's words, and how close it is to a mention and to the topic.

    Here and below, the constants only bring the features to similar ranges.
    """
    closest = (mentions.cosines(pool) * (found.spans[..., :1] >= 0)[..., None]).amax(1).clamp(min=0)
    uses = found.lexical[:, 0, : closest.shape[1], :2]
    return torch.cat([2 * uses, 4 * closest, 4 * pool.meaning @ topic[..., None]], -1)


def object_features(pool: Phrases, objects: Phrases, present: Tensor, alignment: Tensor) -> Tensor:
    """How close each phrase is to an object's name, how well it is aligned, and whether there are objects."""
    is_real = functional.pad(present[:, 1:], (1, 0))[:, None]  # the first is "null"
    closest = (pool.cosines(objects) * is_real[..., None]).amax(2)
    visible = (alignment[:, : closest.shape[1]].detach() * is_real).amax(-1, keepdim=True)
    return torch.cat([4 * closest, 2 * visible, is_real.any(-1, keepdim=True).expand_as(visible)], -1)


class PoolScorer(nn.Module):
    def __init__(self, has_guesser: bool, reads_objects: bool) -> None:
        super().__init__()
        width = FIT_FEATURES * has_guesser + _DIALOG_FEATURES + _OBJECT_FEATURES * reads_objects
        self.score = feed_forward([width, _HIDDEN_WIDTH, 1])
        # It starts out by trusting the guesser's first feature.
        self.direct = nn.Parameter(functional.pad(torch.tensor([1.5 * has_guesser]), (0, width - 1)))

    def forward(self, *parts: Tensor | None) -> Tensor:
        """[dialogs, pool] logits, from the guesser's features, the dialog's and the objects'."""
        features = torch.cat([part for part in parts if part is not None], -1)
        logits: Tensor = self.score(features)[..., 0] + features @ self.direct
        return logits.float() + _PRIOR_LOGIT
