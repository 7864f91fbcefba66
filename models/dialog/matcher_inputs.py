"""Rounds as the word matcher reads them: rows of a table of texts, each a list of word numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from viscoref.corpora.records import Dialog, string_id
from viscoref.corpora.strings import Strings
from viscoref.models.base import padded
from viscoref.models.dialog.packing import Picture

# Word 0 pads, and word 1 stands for every unknown one.
FIRST_WORD = 2
MAX_WORDS = 14
HISTORY_ROUNDS = 9
_DETECTED_FROM = 0.7


class Rounds(NamedTuple):
    """Rows of the table of texts, in which row 0 is the empty text."""

    captions: Tensor  # [rounds]
    questions: Tensor  # [rounds]
    earlier_questions: Tensor  # [rounds, HISTORY_ROUNDS], the latest first
    earlier_answers: Tensor  # the same
    options: Tensor  # [rounds, options]

    def take(self, rows: Tensor) -> "Rounds":
        return Rounds(*(part[rows] for part in self))


class Pictures(NamedTuple):
    embeddings: Tensor  # [pictures, 1 + regions, width]
    scores: Tensor  # [pictures, regions]: how sure the detector is that each is an object
    counts: Tensor  # [pictures, classes]

    def take(self, rows: Tensor) -> "Pictures":
        return Pictures(*(part[rows] for part in self))


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?|[^\w\s]", text)


class TextTable:
    """Gives each distinct string a row."""

    def __init__(self) -> None:
        self._rows = {string_id(""): 0}

    def rows(self, ids: Iterable[int]) -> list[int]:
        return [self._rows.setdefault(string, len(self._rows)) for string in ids]

    def rounds(self, dialog: Dialog, options: Mapping[int, Sequence[int]]) -> list[tuple[object, ...]]:
        """The fields of `Rounds` for each round in `options`. None has its own answer or a later turn."""
        caption, *turns = self.rows(map(string_id, (dialog.caption, *dialog.turns)))

        def latest(rows: list[int], number: int) -> list[int]:
            return (rows[:number][::-1] + [0] * HISTORY_ROUNDS)[:HISTORY_ROUNDS]

        return [
            (
                caption,
                turns[2 * number],
                latest(turns[::2], number),
                latest(turns[1::2], number),
                self.rows(ids),
            )
            for number, ids in sorted(options.items())
        ]

    def texts(self, strings: Strings) -> list[list[str]]:
        """The words of every row so far."""
        return [[], *(words_of(text) for text, _ in strings.lookup(list(self._rows)[1:]))]


def stack_rounds(rounds: Sequence[tuple[object, ...]]) -> Rounds:
    return Rounds(*(torch.from_numpy(np.array(part, np.int64)) for part in zip(*rounds, strict=True)))


def numbered(texts: Sequence[Sequence[str]], numbers: Mapping[str, int]) -> Tensor:
    """[texts, MAX_WORDS]. Longer texts are cut."""
    table = padded([[numbers.get(word, 1) for word in text[:MAX_WORDS]] for text in texts], 0)
    return functional.pad(table, (0, MAX_WORDS - table.shape[1]))


def stack_pictures(pictures: Iterable[Picture]) -> Pictures:
    embeddings, scores, counts = [], [], []
    for picture in pictures:
        probabilities = torch.tensor(picture.class_probabilities).float()
        embeddings.append(torch.tensor(picture.embeddings))
        scores.append(1 - probabilities[:, 0])
        counts.append((probabilities >= _DETECTED_FROM).sum(0).float())
    return Pictures(torch.stack(embeddings), torch.stack(scores), torch.stack(counts))
