"""A dialog as subwords with their tags, cut into windows that fit the encoder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viscoref.corpora.records import Dialog, string_id
from viscoref.corpora.strings import Strings
from viscoref.english.analysis import Span
from viscoref.english.tags import TAGS, tag_id

NO_TAG = TAGS.index("NONE")
# Positions kept free for the option. It is fixed, so that no option changes what another one sees.
_OPTION_POSITIONS = 20

# [2, subwords]: ids and tags. Each utterance ends in [SEP].
Subwords = NDArray[np.int32]


@dataclass(frozen=True)
class Window:
    """One context, and the rounds whose options are scored against it."""

    utterances: list[Subwords]  # the caption, then questions and answers in turn, up to the last question
    options: list[tuple[int, list[Subwords]]]  # for each scored round: its question's index, and its options


class SubwordCache:
    """Tokenises each distinct string once."""

    def __init__(
        self, tokenizer: Any, strings: Strings, antecedents: Callable[[Dialog, int], str] | None = None
    ) -> None:
        """`antecedents` gives the words to add to a round's question."""
        self._tokenizer, self.strings, self._antecedents = tokenizer, strings, antecedents
        self._subwords: dict[int, Subwords] = {}

    def subwords(self, ids: Sequence[int]) -> list[Subwords]:
        self.tokenise(ids)
        return [self._subwords[string] for string in ids]

    def windows(
        self, dialog: Dialog, options: Mapping[int, Sequence[int]], max_positions: int
    ) -> list[Window]:
        """`options` has the string ids to score for each of some rounds, counted from 0."""
        texts = [string_id(text) for text in (dialog.caption, *dialog.turns)]
        self.tokenise(chain(texts, *options.values()))
        caption, *turns = (self._subwords[text] for text in texts)
        caption = self.with_cls(caption)
        room = max_positions - _OPTION_POSITIONS - caption.shape[1]
        if self._antecedents:
            first, _ = next(_by_oldest_round([turn.shape[1] for turn in turns], [min(options)], room))
            for number in range(first, max(options) + 1):
                turns[2 * number] = self._with_antecedents(
                    turns[2 * number], self._antecedents(dialog, number)
                )
        return [
            Window(
                [caption, *turns[2 * oldest : 2 * rounds[-1] + 1]],
                [
                    (2 * (number - oldest) + 1, [self._subwords[one] for one in options[number]])
                    for number in rounds
                ],
            )
            for oldest, rounds in _by_oldest_round([turn.shape[1] for turn in turns], sorted(options), room)
        ]

    def with_cls(self, caption: Subwords) -> Subwords:
        """The caption with [CLS] put before it."""
        return np.concatenate([[[self._tokenizer.cls_token_id], [NO_TAG]], caption], axis=1, dtype=np.int32)

    def tokenise(self, ids: Iterable[int]) -> None:
        """Tokenise those of the strings that are new."""
        new = list(dict.fromkeys(filterfalse(self._subwords.__contains__, ids)))
        if not new:
            return
        found = self.strings.lookup(new)
        encoded = subwords_with_places(self._tokenizer, [text for text, _ in found])
        for string, (text, analysis), (subwords, offsets) in zip(new, found, encoded, strict=True):
            tag_at = [NO_TAG] * (len(text) + 1)
            for (start, end), tag in zip(analysis.tokens, analysis.tags, strict=True):
                tag_at[start:end] = [tag_id(tag)] * (end - start)
            tags = [tag_at[start] for start, _ in offsets]
            self._subwords[string] = np.array(
                [[*subwords, self._tokenizer.sep_token_id], [*tags, NO_TAG]], np.int32
            )

    def _with_antecedents(self, question: Subwords, words: str) -> Subwords:
        if not words:
            return question
        added = self._tokenizer(f"({words})", add_special_tokens=False, split_special_tokens=True)[
            "input_ids"
        ]
        parts = [question[:, :-1], np.array([added, [NO_TAG] * len(added)]), question[:, -1:]]
        return np.concatenate(parts, axis=1, dtype=np.int32)


def subwords_with_places(tokenizer: Any, texts: list[str]) -> Iterator[tuple[list[int], list[Span]]]:
    """Each text's subwords, and the slice of the text that each stands for."""
    encoded = tokenizer(
        texts, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
    )
    for text, subwords, places in zip(texts, encoded["input_ids"], encoded["offset_mapping"], strict=True):
        # Some byte-pair tokenizers count the space before a word as part of it.
        yield subwords, [(start + text.startswith(" ", start, end), end) for start, end in places]


def _by_oldest_round(lengths: list[int], rounds: list[int], room: int) -> Iterator[tuple[int, list[int]]]:
    """Group the rounds by the oldest round that still fits before their question."""

    def oldest(number: int) -> int:
        return next(
            (first for first in range(number) if sum(lengths[2 * first : 2 * number + 1]) <= room), number
        )

    return ((first, list(group)) for first, group in groupby(rounds, oldest))
