"""The public interface for a researcher's own ranker, and what fits it to ours."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import OwnRankerSettings
from viscoref.corpora.records import Dialog
from viscoref.models.dialog.forms import sample_for_softmax
from viscoref.models.dialog.interface import Example, RankerNetwork
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import SubwordCache
from viscoref.models.own import OwnModel, OwnNetwork


@dataclass(frozen=True)
class RankerInput:
    """One round of a dialog, without its answer. Text is in lower case, and questions have no "?"."""

    caption: str
    history: list[tuple[str, str]]  # each earlier question with its answer
    question: str
    options: list[str]
    features: Tensor | None = None  # [regions, feature width], or None if there is no picture
    boxes: Tensor | None = None  # [regions, 4]: x1, y1, x2, y2 as shares of the width and height


class RankerModel(OwnModel, ABC):
    """Subclass this, and name the class in params.yaml as `system: module:Class`."""

    @abstractmethod
    def forward(self, rounds: list[RankerInput]) -> Sequence[Tensor]:
        """For each round, a score for each of its options. Higher is better."""

    def loss(self, rounds: list[RankerInput], targets: list[Tensor]) -> Tensor:
        """The mean loss. `targets` has, for each round, each option's probability of being the answer."""
        pairs = zip(self(rounds), targets, strict=True)
        return torch.stack(
            [functional.cross_entropy(scores.float(), target) for scores, target in pairs]
        ).mean()


@dataclass(frozen=True)
class _Batch:
    rounds: list[RankerInput]
    targets: list[Tensor]
    dialogs: int


class OwnRanker(OwnNetwork, RankerNetwork):
    def __init__(self, info: DialogInfo[OwnRankerSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        self.own = self.build(RankerModel, info.feature_width)  # type: ignore[type-abstract]

    def start_training(
        self, pictures: Sequence[Picture], answer_counts: Callable[[], Mapping[int, int]]
    ) -> None:
        # Wrong options are drawn evenly, so that a researcher's loss needs no correction for their chances.
        even = self.info.settings.model_copy(
            update={"hard_negatives": "frequent", "hard_negative_share": 0.0}
        )
        self._negatives = Negatives(even, self.encoder.get_input_embeddings().weight, {})

    def training_batch(self, examples: Sequence[Example], cache: SubwordCache) -> _Batch:
        rounds, targets = [], []
        for example in examples:
            rng, options = np.random.default_rng(example.seed), {}
            for row in sample_for_softmax(example, cache, self._negatives, rng):
                order = rng.permutation(len(row.options))  # or else the true answer would always be first
                options[row.round] = [row.options[place] for place in order]
                targets.append(torch.tensor(row.targets)[order])
            rounds += _inputs(cache, example.dialog, example.picture, options)
        return _Batch(rounds, targets, len(examples))

    def forward(self, batch: _Batch) -> dict[str, Tensor]:
        targets = [one.to(self.device) for one in batch.targets]
        with self.own_errors():
            mean = self.own.loss(self._on_device(batch.rounds), targets)
        return self.summed_loss(mean, batch.dialogs)

    def score_options(
        self,
        cache: SubwordCache,
        dialog: Dialog,
        picture: Picture | None,
        options: Mapping[int, Sequence[int]],
    ) -> list[float]:
        scores = []
        # One round at a time, because a later round's history holds this one's answer.
        for one in self._on_device(_inputs(cache, dialog, picture, options)):
            with self.own_errors():
                found = self.own([one])
            if not _are_scores_of(found, one):
                raise self.broken_contract(
                    "forward must return, for each round, a tensor of one finite score an option"
                )
            scores += found[0].float().tolist()
        return scores

    def _on_device(self, rounds: list[RankerInput]) -> list[RankerInput]:
        return [
            one
            if one.features is None or one.boxes is None
            else replace(one, features=one.features.to(self.device), boxes=one.boxes.to(self.device))
            for one in rounds
        ]


def _are_scores_of(found: Any, scored: RankerInput) -> bool:
    rows = list(found) if isinstance(found, Sequence) or (isinstance(found, Tensor) and found.ndim) else []
    shapes = [row.shape if isinstance(row, Tensor) else None for row in rows]
    return shapes == [(len(scored.options),)] and bool(rows[0].isfinite().all())


def _inputs(
    cache: SubwordCache, dialog: Dialog, picture: Picture | None, options: Mapping[int, Sequence[int]]
) -> list[RankerInput]:
    regions = (torch.tensor(picture.features).float(), torch.tensor(picture.boxes)) if picture else ()
    return [
        RankerInput(
            dialog.caption,
            [(earlier.question, earlier.answer or "") for earlier in dialog.rounds[:number]],
            dialog.rounds[number].question,
            [text for text, _ in cache.strings.lookup(options[number])],
            *regions,
        )
        for number in sorted(options)
    ]
