"""Lee et al. 2018's contextual score: prune coarse to fine, then refine each mention by its antecedents."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.models.base import feed_forward
from viscoref.models.coref.scorers import DISTANCE_EDGES, FEATURE_WIDTH, HIDDEN_WIDTH, distances

MAX_ANTECEDENTS = 50
_PASSES = 2


def top_spans(spans: Tensor, scores: Tensor, count: int) -> Tensor:
    """Return the sorted indices of the `count` best spans. Kept spans may nest, but not partly overlap."""
    bounds, kept = spans.tolist(), list[int]()
    for row in scores.argsort(descending=True, stable=True).tolist():
        if len(kept) >= max(count, 1):
            break
        first, last = bounds[row]
        others = (bounds[other] for other in kept)
        if not any(start < first <= end < last or first < start <= last < end for start, end in others):
            kept.append(row)
    return torch.tensor(sorted(kept), dtype=torch.long, device=spans.device)


class CoarseToFine(nn.Module):
    def __init__(
        self, width: int, picture_width: int, dropout: float, visual_weight: float, scaled: bool = False
    ) -> None:
        super().__init__()
        # The coarse score sums over width² weights, so unscaled, one step of Adam can move it by tens.
        self._coarse_scale = width**-0.5 if scaled else 1.0
        self._visual_weight = visual_weight
        self.dropout = nn.Dropout(dropout)
        self.coarse = nn.Linear(width, width)
        # The last row of each is for the pool, whose phrases have no place and no speaker.
        self.distance = nn.Embedding(len(DISTANCE_EDGES) + 2, FEATURE_WIDTH)
        self.speaker = nn.Embedding(3, FEATURE_WIDTH)
        # Equation 6's first layer in parts, so that a mention's part is computed once, not per pair.
        self.anaphor = nn.Linear(width + picture_width, HIDDEN_WIDTH)
        self.antecedent = nn.Linear(width, HIDDEN_WIDTH, bias=False)
        self.pair = nn.Linear(width + 2 * FEATURE_WIDTH, HIDDEN_WIDTH, bias=False)
        self.score = nn.Sequential(
            nn.ReLU(), self.dropout, feed_forward([HIDDEN_WIDTH, HIDDEN_WIDTH, 1], dropout)
        )
        self.gate = nn.Linear(2 * width, width)

    def forward(
        self, candidates: Tensor, mention_scores: Tensor, speakers: Tensor, picture: Tensor, visual: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the scores and a mask of the pairs that survive pruning, both [mentions, candidates].

        `candidates` are the pool's phrases followed by the mentions.
        """
        pool = len(candidates) - len(speakers)
        places = torch.arange(len(candidates), device=candidates.device)
        is_earlier = places < places[pool:, None]
        bilinear = self.dropout(self.coarse(candidates[pool:])) @ self.dropout(candidates).T
        coarse = mention_scores[pool:, None] + mention_scores + bilinear.float() * self._coarse_scale
        chosen = (
            coarse.masked_fill(~is_earlier, -torch.inf).topk(min(MAX_ANTECEDENTS, len(candidates))).indices
        )
        allowed = is_earlier & torch.zeros_like(is_earlier).scatter(1, chosen, True)

        rows, columns = allowed.nonzero().unbind(1)
        distance_buckets = functional.pad(
            distances(places[None, pool:])[0], (pool, 0), value=len(DISTANCE_EDGES) + 1
        )
        same_speaker = functional.pad((speakers[:, None] == speakers).long(), (pool, 0), value=2)
        features = self.dropout(
            torch.cat([self.distance(distance_buckets[allowed]), self.speaker(same_speaker[allowed])], 1)
        )
        scores = coarse = coarse + self._visual_weight * visual  # with the fine score, equation 2
        for number in range(_PASSES):
            if number:
                candidates = self._refined(candidates, scores.masked_fill(~allowed, -torch.inf))
            mentions = candidates[pool:]
            product = mentions.index_select(0, rows) * candidates.index_select(0, columns)
            hidden = self.pair(torch.cat([product, features], 1)) + self.antecedent(candidates)[columns]
            hidden = hidden + self.anaphor(torch.cat([mentions, picture.expand(len(mentions), -1)], 1))[rows]
            fine = (1 - self._visual_weight) * self.score(hidden)[:, 0].float()
            scores = coarse.index_put((rows, columns), fine, accumulate=True)
        return scores, allowed

    def _refined(self, candidates: Tensor, scores: Tensor) -> Tensor:
        """Mix each mention's vector with its expected antecedent's. "No antecedent" counts as itself."""
        pool, mentions = candidates.split([len(candidates) - len(scores), len(scores)])
        weights = functional.pad(scores, (1, 0)).softmax(1)
        expected = weights[:, :1] * mentions + weights[:, 1:] @ candidates
        gate = self.gate(torch.cat([mentions, expected], 1)).sigmoid()
        return torch.cat([pool, gate * expected + (1 - gate) * mentions])
