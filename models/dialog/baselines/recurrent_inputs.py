"""Dialogs as the recurrent rankers read them: each round's question, and the fact that came before it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viscoref.corpora.records import Dialog, string_id
from viscoref.models.base import padded
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import SubwordCache, Subwords

# A dialog, its picture, and the string ids to score in each of some rounds.
Scored = tuple[Dialog, Picture | None, Mapping[int, Sequence[int]]]


class Texts(NamedTuple):
    subwords: Tensor  # [texts, most subwords]
    lengths: Tensor  # [texts]: at least 1, because even an empty text has its [SEP]


class Rounds(NamedTuple):
    """The rounds of all dialogs in a row. Each dialog ends with the last round that is scored."""

    questions: Texts
    facts: Texts  # the caption for a first round, and else the question and answer of the round before
    present: Tensor  # [dialogs, most rounds]: which rounds each dialog has
    pictures: Tensor  # [dialogs, feature width]
    has_picture: Tensor  # [dialogs]
    options: Texts  # each distinct one once
    round_of: Tensor  # [scores]
    option_of: Tensor  # [scores]

    def by_dialog(self, values: Tensor) -> Tensor:
        """Lay out each round's value as [dialogs, most rounds, ...]. Indexing by `present` undoes it."""
        return values.new_zeros(*self.present.shape, *values.shape[1:]).index_put((self.present,), values)


def rounds_batch(dialogs: Sequence[Scored], cache: SubwordCache, feature_width: int | None) -> Rounds:
    def joined(*texts: str | None) -> Subwords:
        return np.concatenate(cache.subwords([string_id(text) for text in texts if text is not None]), axis=1)

    questions: list[Subwords] = []
    facts, round_of, scored = [], [], list[int]()
    pictures = torch.zeros(len(dialogs), feature_width or 0)
    for row, (dialog, picture, options) in enumerate(dialogs):
        # One call tokenises them faster than one for each.
        cache.subwords([string_id(text) for text in (dialog.caption, *dialog.turns)])
        for number in sorted(options):
            round_of += [len(questions) + number] * len(options[number])
            scored += options[number]
        rounds = dialog.rounds[: max(options) + 1]
        questions += [joined(one.question) for one in rounds]
        facts += [joined(dialog.caption), *(joined(one.question, one.answer) for one in rounds[:-1])]
        if picture and feature_width:
            pictures[row] = mean_region(picture)
    distinct, option_of = np.unique(np.array(scored, np.int64), return_inverse=True)
    return Rounds(
        _texts(questions),
        _texts(facts),
        padded([[True] * (max(options) + 1) for _, _, options in dialogs], False, bool),
        pictures,
        torch.tensor([picture is not None for _, picture, _ in dialogs]),
        _texts(cache.subwords(distinct.tolist())),
        torch.tensor(round_of),
        torch.from_numpy(option_of),
    )


def mean_region(picture: Picture) -> Tensor:
    return torch.tensor(picture.features).float().mean(0)


def _texts(texts: Sequence[Subwords]) -> Texts:
    return Texts(padded([one[0] for one in texts], 0), torch.tensor([one.shape[1] for one in texts]))
