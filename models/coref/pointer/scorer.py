"""The pointer's scores for every earlier span, from an encoder's states."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.models.coref.pointer.windows import MAX_PHRASE_SUBWORDS

_WIDTH = 192
_DISTANCES = 32
# Hardly any span is in a pronoun's chain, and the loss would otherwise begin in the thousands.
_CHAIN_PRIOR = -7.0
_SPARE_PRIOR = -3.0


class Scores(NamedTuple):
    """Logits. Spans are laid out as in `Window.candidates`."""

    no_phrase: Tensor  # [pronouns, 2]: unlisted, and non-referential
    choice: Tensor  # [pronouns, subwords, widths]: in one softmax with `no_phrase`, for the phrase to name
    chain: Tensor  # [pronouns, subwords, widths]: each span alone, for whether it means the same thing
    spare: Tensor  # [pronouns, subwords]: whether a name can do without the subword


class SpanPointer(nn.Module):
    """A span's score is a sum over its two ends, as in Kirstain et al. 2021, so no span needs a vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.roles = nn.Linear(width, 3 * _WIDTH)
        self.phrase = nn.Linear(_WIDTH, _WIDTH)
        self.queries = nn.Linear(_WIDTH, 4 * _WIDTH)
        self.no_phrase = nn.Linear(_WIDTH, 2)
        self.spare = nn.Linear(width, 1)
        self.widths = nn.Parameter(torch.zeros(MAX_PHRASE_SUBWORDS))
        self.distances = nn.Parameter(torch.zeros(2, _DISTANCES))

    def forward(self, states: Tensor, rows: Tensor, pronouns: Tensor) -> Scores:
        """`states` is [windows, subwords, width]. Each pronoun has a window in `rows` and a subword."""
        roles = functional.gelu(self.roles(states)).unflatten(-1, (3, _WIDTH))
        starts, ends, own = functional.layer_norm(roles, [_WIDTH]).unbind(-2)
        last = torch.arange(states.shape[1], device=states.device)
        first = (last[:, None] - torch.arange(MAX_PHRASE_SUBWORDS, device=states.device)).clamp(min=0)
        pairs = (ends @ self.phrase(starts).transpose(1, 2)).float() * _WIDTH**-0.5
        phrases = pairs[:, last[:, None], first] + self.widths

        own = own[rows, pronouns]
        to_start, to_end = (self.queries(own) * _WIDTH**-0.5).unflatten(-1, (2, 2, _WIDTH)).unbind(1)
        by_start = (to_start @ starts[rows].transpose(1, 2)).float()
        by_end = (to_end @ ends[rows].transpose(1, 2)).float()
        distance = (
            ((pronouns[:, None] - last).clamp(min=1).float().log() * 4).long().clamp(max=_DISTANCES - 1)
        )
        by_end = by_end + self.distances[:, distance].transpose(0, 1)
        choice, chain = (by_start[:, :, first] + by_end[..., None] + phrases[rows][:, None]).unbind(1)
        spare = self.spare(states)[rows, :, 0].float() + _SPARE_PRIOR
        return Scores(self.no_phrase(own).float(), choice, chain + _CHAIN_PRIOR, spare)
