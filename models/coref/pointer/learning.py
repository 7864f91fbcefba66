"""The pointer's training batches and its losses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from viscoref.corpora.labelled_texts import Label, LabelledText, Place
from viscoref.corpora.records import PronounType
from viscoref.models.base import padded
from viscoref.models.coref.pointer.scorer import Scores
from viscoref.models.coref.pointer.windows import Window, WindowMaker

_IMPOSSIBLE = -1e4
_CHAIN_WEIGHT = 0.25
_NAME_WEIGHT = 0.5
_SPARE_WEIGHT = 0.25
# What a span is to a pronoun. Each kind is also all the kinds before it.
_CANDIDATE, _ANTECEDENT, _NAME = 1, 2, 3


class PointerBatch(NamedTuple):
    subwords: Tensor  # [windows, subwords]
    attended: Tensor  # [windows, subwords]
    rows: Tensor  # [pronouns]: each one's window
    pronouns: Tensor  # [pronouns]: each one's subword
    spans: Tensor  # [pronouns, subwords, widths]: 0, or one of the kinds above
    spare: Tensor  # [pronouns, subwords]: 1 if its name can do without the subword, -1 if not, or else 0
    types: Tensor  # [pronouns]
    weights: Tensor  # [pronouns]


def pointer_batch(maker: WindowMaker, texts: Sequence[LabelledText], padding: int) -> PointerBatch:
    """Each text gives the window of its last label, and every label that this window answers for."""
    windows, labelled = [], []
    for row, text in enumerate(texts):
        window = maker.windows(text.turns, [one.pronoun for one in text.labels])[-1]
        labels = [one for one in text.labels if one.pronoun in window.pronouns]
        for label, candidates in zip(labels, window.candidates, strict=True):
            spans = _spans(window, label, text.labels, candidates)
            is_known = label.type != PronounType.LISTED or spans.max() >= _ANTECEDENT
            # A novel's window has twenty labels and a chat's has three, and neither should drown the other.
            weight = is_known / len(labels) ** 0.5
            labelled.append(
                (row, window.pronouns[label.pronoun], spans, _spare(window, label), label.type, weight)
            )
        windows.append(window.ids)
    rows, pronouns, spans, spare, types, weights = zip(*labelled, strict=True)
    return PointerBatch(
        padded(windows, padding),
        padded([[1] * len(ids) for ids in windows], 0),
        torch.tensor(rows),
        torch.tensor(pronouns),
        padded(spans, 0, np.int8),
        padded(spare, 0, np.int8),
        torch.tensor(types),
        torch.tensor(weights),
    )


def _spans(window: Window, label: Label, labels: Sequence[Label], candidates: np.ndarray) -> np.ndarray:
    spans = candidates.astype(np.int8)

    def mark(places: Sequence[Place], kind: int) -> None:
        for cell in filter(None, map(window.cell_of, places)):
            spans[cell] = kind * candidates[cell]

    mark(label.antecedents, _ANTECEDENT)
    mark(label.names, _NAME)
    if spans.max() < _ANTECEDENT:
        # The phrases are out of sight, so the chain goes on through an earlier pronoun.
        mark([one.pronoun for one in labels if set(one.antecedents) & set(label.antecedents)], _ANTECEDENT)
    return spans


def _spare(window: Window, label: Label) -> np.ndarray:
    spare = np.zeros(len(window.subwords), np.int8)
    for last, before in filter(None, map(window.cell_of, label.names)):
        for index in range(last - before, last + 1):
            spare[index] = 1 if any(map(window.subwords[index].place.overlaps, label.spare)) else -1
    return spare


def pointer_losses(scores: Scores, batch: PointerBatch) -> dict[str, Tensor]:
    spans = batch.spans.flatten(1)
    choice = scores.choice.flatten(1).masked_fill(spans < _CANDIDATE, _IMPOSSIBLE)
    total = torch.cat([scores.no_phrase, choice], 1).logsumexp(1)
    linked = choice.masked_fill(spans < _ANTECEDENT, _IMPOSSIBLE).logsumexp(1)
    named = choice.masked_fill(spans < _NAME, _IMPOSSIBLE).logsumexp(1)
    unlinked = scores.no_phrase.gather(1, (batch.types[:, None] - 1).clamp(min=0))[:, 0]
    chain = functional.binary_cross_entropy_with_logits(
        scores.chain.flatten(1),
        (spans >= _ANTECEDENT).float(),
        (spans >= _CANDIDATE).float(),
        reduction="none",
    )
    losses = {
        "pointer": total - torch.where(batch.types == PronounType.LISTED, linked, unlinked),
        "name": _NAME_WEIGHT * (linked - named) * (spans == _NAME).any(1),
        "chain": _CHAIN_WEIGHT * chain.sum(1),
        "spare": _SPARE_WEIGHT
        * (functional.softplus(-batch.spare * scores.spare) * batch.spare.abs()).sum(1),
    }
    return {name: (loss * batch.weights).sum() for name, loss in losses.items()}
