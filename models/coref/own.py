"""The public interface for a researcher's own resolver, and what fits it to ours."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from viscoref.core.model_info import CorefInfo
from viscoref.core.resolver_settings import OwnResolverSettings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.inputs import CorefInput
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.predictions import Decoded
from viscoref.models.coref.targets import Labels
from viscoref.models.own import OwnModel, OwnNetwork

# The start and end of `words[start:end]`. Unlike our own spans, it leaves its end out.
Slice = tuple[int, int]
# For some pronouns, the probability of some earlier phrases that they are its antecedents.
Links = Mapping[int, Mapping[Slice, float]]


@dataclass(frozen=True)
class ResolverInput:
    """One dialog. A phrase is a pair (start, end), which stands for `words[start:end]`."""

    words: list[str]  # in lower case: those of the pool's phrases, if there is a pool, and then the dialog's
    sentences: list[tuple[int, int]]  # the dialog's turns
    pool: list[tuple[int, int]]  # empty under the caption protocol
    phrases: list[tuple[int, int]]  # the noun phrases that simple rules find in the turns
    pronouns: list[int]  # their places in `words`
    objects: list[str]  # the names of the classes in the picture


class ResolverModel(OwnModel, ABC):
    """Subclass this, and name the class in params.yaml as `system: module:Class`."""

    @abstractmethod
    def forward(self, dialogs: list[ResolverInput]) -> Sequence[Links]:
        """For each dialog, {pronoun: {earlier phrase: the probability that it is an antecedent}}."""

    @abstractmethod
    def loss(self, dialogs: list[ResolverInput], targets: list[dict[int, set[Slice]]]) -> Tensor:
        """The mean loss. `targets` has, for each dialog, {labelled pronoun: its antecedents, if any}."""


@dataclass(frozen=True)
class _Batch:
    dialogs: list[ResolverInput]
    targets: list[dict[int, set[Slice]]]


class OwnResolver(OwnNetwork, ResolverNetwork):
    def __init__(self, info: CorefInfo[OwnResolverSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        self.own = self.build(ResolverModel)  # type: ignore[type-abstract]
        self._analyser = LexiconAnalyser()

    def training_batch(self, examples: Sequence[tuple[CorefInput, Labels]]) -> _Batch:
        batch = _Batch([], [])
        for one, labels in examples:
            in_order = one.with_sorted_pool()  # as in prediction
            batch.dialogs.append(self._input(in_order))
            batch.targets.append(_targets(in_order, batch.dialogs[-1], labels))
        return batch

    def forward(self, batch: _Batch) -> dict[str, Tensor]:
        with self.own_errors():
            mean = self.own.loss(batch.dialogs, batch.targets)
        return self.summed_loss(mean, len(batch.dialogs))

    @torch.inference_mode()
    def decode(self, inputs: Sequence[CorefInput], align: bool = False) -> list[Decoded]:
        dialogs = list(map(self._input, inputs))
        with self.own_errors():
            found = self.own(dialogs)
        try:
            links = [_checked(dialog, own) for dialog, own in zip(dialogs, found, strict=True)]
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise self.broken_contract(
                f"forward must return {{pronoun: {{(start, end): probability}}}} for each dialog ({error})"
            ) from error
        return [
            _decoded(*pair, self.info.settings.link_threshold) for pair in zip(dialogs, links, strict=True)
        ]

    def _input(self, one: CorefInput) -> ResolverInput:
        pooled = [word for phrase in one.pool for word in phrase.words]
        words = [*pooled, *one.words]
        sentences = _in_a_row([len(list(same)) for _, same in groupby(one.sentence_of)], len(pooled))
        return ResolverInput(
            words,
            sentences,
            _in_a_row([len(phrase.words) for phrase in one.pool], 0),
            [
                (start + first, start + last + 1)
                for start, end in sentences
                for first, last in self._analyser.phrases_of(words[start:end])
            ],
            [len(pooled) + word for word in one.pronouns],
            [" ".join(name) for name in one.objects] if self.info.settings.visual_weight else [],
        )


def _in_a_row(lengths: list[int], start: int) -> list[Slice]:
    ends = (start + np.cumsum(lengths, dtype=np.int64)).tolist()
    return [(end - length, end) for end, length in zip(ends, lengths, strict=True)]


def _pool_words(dialog: ResolverInput) -> int:
    return dialog.pool[-1][1] if dialog.pool else 0


def _targets(one: CorefInput, dialog: ResolverInput, labels: Labels) -> dict[int, set[Slice]]:
    shift = _pool_words(dialog) - one.offset
    slice_of = {
        (first, last): (first + shift, last + shift + 1)
        for first, last in labels.phrases
        if first >= one.offset
    }
    slice_of |= {
        phrase.span: place for phrase, place in zip(one.pool, dialog.pool, strict=True) if phrase.span
    }
    cluster_of = {span: cluster for cluster in labels.clusters for span in cluster}
    return {
        word + shift: {
            slice_of[span] for span in cluster_of.get((word, word), []) if span in slice_of and span[1] < word
        }
        for word in sorted(labels.types)
        if word >= one.offset and word + shift in dialog.pronouns
    }


def _checked(dialog: ResolverInput, links: Links) -> Links:
    """The links as plain numbers. Raises if one is impossible, because it would be scored as another."""
    plain = {
        int(pronoun): {(int(start), int(end)): float(chance) for (start, end), chance in phrases.items()}
        for pronoun, phrases in links.items()
    }
    for pronoun, phrases in plain.items():
        if pronoun not in dialog.pronouns:
            raise ValueError(f"word {pronoun} is not one of its pronouns")
        for (start, end), chance in phrases.items():
            in_a_turn = any(first <= start < end <= last for first, last in dialog.sentences)
            if (start, end) not in dialog.pool and not (in_a_turn and end <= pronoun):
                raise ValueError(f"{start, end} is neither in the pool nor in a turn before word {pronoun}")
            if not 0 <= chance <= 1:
                raise ValueError(f"{chance} is no probability")
    return plain


def _decoded(dialog: ResolverInput, links: Links, threshold: float) -> Decoded:
    """A cluster holds all that the likely links join."""
    linked = {
        phrase for phrases in links.values() for phrase, chance in phrases.items() if chance >= threshold
    }
    mentions = sorted({(word, word + 1) for word in dialog.pronouns} | linked.difference(dialog.pool))
    row_of = {phrase: row for row, phrase in enumerate([*dialog.pool, *mentions])}
    same = np.eye(len(row_of), dtype=np.float32)
    joined = np.zeros_like(same, dtype=bool)
    for pronoun, phrases in links.items():
        for phrase in phrases.keys() & row_of.keys():
            pair = row_of[pronoun, pronoun + 1], row_of[phrase]
            same[pair] = same[pair[::-1]] = phrases[phrase]
            joined[pair] = phrases[phrase] >= threshold
    count, cluster_of = connected_components(joined, directed=False)
    groups = [np.flatnonzero(cluster_of == cluster).tolist() for cluster in range(count)]
    shift = _pool_words(dialog)
    spans = [(start - shift, end - shift - 1) for start, end in mentions]
    return Decoded(spans, same, [group for group in groups if len(group) > 1], None, None)
