"""The span encoder and the two pair scorers. Equation numbers are those of Yu et al. 2019."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viscoref.models.base import feed_forward, to_device
from viscoref.models.coref.batches import LEXICAL_FEATURES, MentionBatch
from viscoref.models.coref.caption_guess import FIT_FEATURES
from viscoref.models.coref.row_blocks import in_row_blocks

FEATURE_WIDTH = 20
HIDDEN_WIDTH = 150
_PAIR_WIDTH = 256
_OBJECT_WIDTH = 512
_VISUAL_HIDDEN_WIDTH = 100
DISTANCE_EDGES = (0, 1, 2, 3, 4, 6, 9, 15, 31)
_EDGES = torch.tensor(DISTANCE_EDGES)


class WordStates(NamedTuple):
    contextual: Tensor  # [texts, words, width]
    static: Tensor  # the same, before the first layer
    is_content: Tensor  # [texts, words]
    present: Tensor  # [texts, words]


class Phrases(NamedTuple):
    """Encoded phrases. Each field is [dialogs, phrases, ...]."""

    vectors: Tensor  # equation 5
    # Unit vectors whose cosines start from what the encoder already knows about similar words.
    meaning: Tensor
    words: Tensor
    head: Tensor

    def take(self, index: Tensor) -> "Phrases":
        """Select texts by `index`, from a batch that has one phrase per text."""
        return Phrases(*(part[index.clamp(min=0), 0] for part in self))

    def after(self, leading: "Phrases") -> "Phrases":
        """Concatenate `leading` and these phrases, in that order."""
        return Phrases(*(torch.cat(parts, dim=1) for parts in zip(leading, self, strict=True)))

    def cosines(self, other: "Phrases") -> Tensor:
        return torch.stack(
            [mine @ theirs.mT for mine, theirs in zip(self[1:], other[1:], strict=True)], dim=-1
        )


class SpanEncoder(nn.Module):
    def __init__(self, width: int, static_width: int, lengths: int = 10) -> None:
        super().__init__()
        self.attention = nn.Linear(width, 1)
        self.length = nn.Embedding(lengths, FEATURE_WIDTH)
        self.width = 2 * width + static_width + FEATURE_WIDTH

    def vectors(self, states: WordStates, spans: Tensor) -> Tensor:
        """Equations 3 to 5."""
        tables = (states.contextual, states.contextual, states.static, self.length.weight)
        return torch.cat(self._parts(states, spans, *tables), dim=-1)

    def projected(self, layer: Any, states: WordStates, spans: Tensor) -> Tensor:
        """`layer(vectors(...))` for a linear layer, at a tenth of the cost: it projects words, not spans."""
        tables = (states.contextual, states.contextual, states.static, self.length.weight)
        weights = layer.weight.split([table.shape[-1] for table in tables], dim=1)
        first, last, head, length = self._parts(states, spans, *map(nn.functional.linear, tables, weights))
        projected: Tensor = first + last + head + length + layer.bias
        return projected

    def _parts(
        self, states: WordStates, spans: Tensor, firsts: Tensor, lasts: Tensor, heads: Tensor, lengths: Tensor
    ) -> list[Tensor]:
        first, last = spans.clamp(min=0).unbind(-1)
        attention = self.attention(states.contextual).mT

        def attended(rows: slice) -> Tensor:
            weights: Tensor = attention.masked_fill(~_inside(states, spans[:, rows]), -torch.inf).softmax(-1)
            return weights @ heads

        head = in_row_blocks(attended, spans.shape[1], attention[0].numel())
        length = nn.functional.embedding((last - first).clamp(max=len(lengths) - 1), lengths)
        return [_at(firsts, first), _at(lasts, last), head, length]

    def forward(self, states: WordStates, spans: Tensor) -> Phrases:
        inside = _inside(states, spans)
        return Phrases(
            vectors=self.vectors(states, spans),
            meaning=normalize(inside.float() @ states.contextual, dim=-1),
            words=normalize((inside & states.is_content[:, None]).float() @ states.static, dim=-1),
            head=normalize(_at(states.static, spans[..., 1].clamp(min=0)), dim=-1),
        )


class ContextualScorer(nn.Module):
    """Equation 6, with the authors' speaker and distance features, and with string matches and cosines."""

    def __init__(self, span_width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(span_width, _PAIR_WIDTH))
        # The first layer over [e_p, e_n, e_p * e_n, features] in parts, so e_p's part is computed only once.
        self.anaphor = nn.Linear(_PAIR_WIDTH, HIDDEN_WIDTH)
        self.antecedent = nn.Linear(_PAIR_WIDTH, HIDDEN_WIDTH)
        self.product = nn.Linear(_PAIR_WIDTH, HIDDEN_WIDTH)
        self.similarity = nn.Linear(LEXICAL_FEATURES + 7, HIDDEN_WIDTH)
        # The last row of each is for the pool, whose phrases have no place and no speaker.
        self.places = nn.ModuleList(
            nn.Embedding(rows + 1, HIDDEN_WIDTH)
            for rows in (len(DISTANCE_EDGES) + 1, len(DISTANCE_EDGES) + 1, 2)
        )
        for embedding in self.places:
            nn.init.normal_(embedding.get_parameter("weight"), std=0.1)
        self.score = nn.Sequential(nn.ReLU(), feed_forward([HIDDEN_WIDTH, HIDDEN_WIDTH, 1]))

    def add_guess_weights(self) -> None:
        """Add the weights for a caption guesser's features."""
        self.guess = nn.Linear(FIT_FEATURES, HIDDEN_WIDTH, bias=False)
        # A phrase that the guesser expects in the caption starts out as the likelier antecedent.
        self.guess_prior = nn.Parameter(torch.tensor([0.5, 0.5, 0.0, 0.0, 0.0]))

    def forward(
        self,
        mentions: Phrases,
        candidates: Phrases,
        batch: MentionBatch,
        topic: Tensor,
        guesses: Tensor | None,
    ) -> Tensor:
        count, pool_width = batch.spans.shape[1], candidates.vectors.shape[1] - batch.spans.shape[1]
        antecedents = self.project(candidates.vectors)
        anaphors = antecedents[:, pool_width:]

        cosines = mentions.cosines(candidates)
        is_other = torch.arange(count, device=topic.device)[:, None] != torch.arange(
            -pool_width, count, device=topic.device
        )
        is_other = is_other & (batch.spans[..., :1] >= 0)
        # How well a candidate fits the dialog as a whole: its closest other mention, and the topic.
        # Padding counts as 0, so the clamp gives a dialog without padding the same minimum.
        closest = (cosines * is_other[..., None]).amax(dim=1).clamp(min=0)
        fit = torch.cat([closest, candidates.meaning @ topic[..., None]], dim=-1)
        order = torch.arange(count, device=topic.device).expand_as(batch.sentences)
        same_speaker = (batch.speakers[:, :, None] == batch.speakers[:, None]).long()
        places = (distances(batch.sentences), distances(order), same_speaker)
        as_anaphor, as_antecedent = self.anaphor(anaphors), self.antecedent(antecedents)
        guessed = None if guesses is None else nn.functional.pad(guesses, (0, 0, 0, count))[:, None]

        def scores(rows: slice) -> Tensor:
            # Mentions after the block's last row can't be its antecedents, so their scores are left at 0.
            _, end, _ = rows.indices(count)
            columns = slice(pool_width + end)
            lexical = batch.lexical[:, rows, columns]
            fits = fit[:, None, columns].expand(-1, lexical.shape[1], -1, -1)
            features = torch.cat([lexical, cosines[:, rows, columns], fits], dim=-1)
            hidden = self.product(anaphors[:, rows, None] * antecedents[:, None, columns])
            hidden = hidden + self.similarity(4 * features)
            hidden = hidden + as_anaphor[:, rows, None] + as_antecedent[:, None, columns]
            for embedding, values in zip(self.places, places, strict=True):
                in_pool = len(embedding.get_parameter("weight")) - 1
                hidden = hidden + embedding(
                    nn.functional.pad(values[:, rows, :end], (pool_width, 0), value=in_pool)
                )
            prior: Tensor | float = 0.0
            if guessed is not None:
                fitting = guessed[:, :, columns]
                hidden, prior = hidden + self.guess(fitting), fitting @ self.guess_prior
            return nn.functional.pad(self.score(hidden).squeeze(-1) + prior, (0, count - end))

        return in_row_blocks(scores, count, antecedents[0].numel())


class VisualScorer(nn.Module):
    """Equations 7 to 11. The published version has no `priors`, and learns all weights from scratch."""

    def __init__(self, span_width: int, dropout: float, priors: bool = True) -> None:
        super().__init__()
        self._priors = priors
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(span_width, _OBJECT_WIDTH), nn.ReLU())
        self.match = nn.Linear(_OBJECT_WIDTH, 1)
        self.score = feed_forward([4, _VISUAL_HIDDEN_WIDTH, 1])
        if not priors:
            return
        # A phrase starts out aligned with the labels that the encoder finds similar, or else with "null".
        self.cosine_weights = nn.Parameter(torch.full((3,), 4.0))
        self.null_bias = nn.Parameter(torch.tensor(5.5))
        # And a phrase that names something in the picture starts out as the likelier antecedent.
        self.prior = nn.Parameter(torch.tensor([0.0, 1.5, 0.0, 0.5]))

    def alignment(self, phrases: Phrases, objects: Phrases, present: Tensor) -> Tensor:
        """Equations 7 and 8: [dialogs, phrases, objects], where object 0 is "null"."""
        product = self.project(phrases.vectors)[:, :, None] * self.project(objects.vectors)[:, None]
        logits: Tensor = self.match(normalize(product, dim=-1)).squeeze(-1)
        if self._priors:
            prior = phrases.cosines(objects)[:, :, 1:] @ self.cosine_weights
            logits = logits + torch.cat([self.null_bias.expand(*prior.shape[:2], 1), prior], dim=-1)
        return logits.masked_fill(~present[:, None], -torch.inf).softmax(-1)

    def forward(self, alignment: Tensor, mention_count: int) -> Tensor:
        """Score each mention against each candidate. The mentions are the last rows of `alignment`."""
        if alignment.shape[-1] == 1 and not self.training:  # no objects, so every pair's features are zeros
            constant: Tensor = self.score(alignment.new_zeros(4))
            return constant.expand(len(alignment), mention_count, alignment.shape[1])
        # Zeroing "null" leaves it out of each maximum, and gives zeros for a picture with no labels.
        aligned = nn.functional.pad(alignment[..., 1:], (1, 0))
        visible = aligned.amax(-1)

        def scores(rows: slice) -> Tensor:
            anaphors = aligned[:, -mention_count:][:, rows, None]
            anaphor, antecedent = torch.broadcast_tensors(anaphors.amax(-1), visible[:, None])
            same_object = (anaphors * aligned[:, None]).amax(-1)
            features = torch.stack([anaphor, antecedent, anaphor * antecedent, same_object], dim=-1)
            found: Tensor = self.score(4 * features if self._priors else features).squeeze(-1)
            return found + 4 * features @ self.prior if self._priors else found

        return in_row_blocks(scores, mention_count, visible[0].numel() * _VISUAL_HIDDEN_WIDTH)


def _inside(states: WordStates, spans: Tensor) -> Tensor:
    words, bounds = torch.arange(states.static.shape[1], device=spans.device), spans.clamp(min=0)
    return (words >= bounds[..., :1]) & (words <= bounds[..., 1:])


def _at(states: Tensor, index: Tensor) -> Tensor:
    return states.gather(1, index[..., None].expand(-1, -1, states.shape[-1]))


def distances(places: Tensor) -> Tensor:
    return torch.bucketize(places[:, :, None] - places[:, None], to_device(_EDGES, places.device))
