"""A dialog's subwords, in windows that the encoder can read. It needs no torch."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from viscoref.corpora.labelled_texts import Place
from viscoref.dialogs.turns import Turn

MAX_PHRASE_SUBWORDS = 16
_MAX_WINDOW = 448
_OPENINGS = 3
_BY_ROLE = {"caption": "Caption", "question": "User", "answer": "Assistant"}
_NO_NAME = re.compile(
    r"user|human|customer|you(?: said)?|assistant|ai|bot|(?:chat)?gpt.*|agent|model|system|"
)
# "Node.js", "user_id" and "C++" are taken whole or not at all.
_UNBROKEN = re.compile(r"\w+(?:\.\w+)*[+#]*|\S")


class Subword(NamedTuple):
    id: int
    place: Place  # empty for those of a speaker's name, which no phrase may take in
    line: int  # a phrase stays within one
    may_start: bool
    may_end: bool


@dataclass(frozen=True)
class Window:
    subwords: list[Subword]
    pronouns: dict[Place, int]  # those that it answers for, each with its subword

    @property
    def ids(self) -> list[int]:
        return [one.id for one in self.subwords]

    @cached_property
    def candidates(self) -> NDArray[np.bool_]:
        """[pronouns, last subword, subwords before the last]: the phrases that each pronoun may choose."""
        lines, may_start, may_end = np.array([one[2:] for one in self.subwords]).T
        last = np.arange(len(lines))[:, None]
        first = np.maximum(last - np.arange(MAX_PHRASE_SUBWORDS), 0)
        is_phrase = (may_start[first] & may_end[last]).astype(bool) & (lines[first] == lines[last])
        is_earlier = last < np.array(list(self.pronouns.values()))[:, None, None]
        return np.asarray(is_phrase & is_earlier)

    def place_of(self, last: int, before: int) -> Place:
        return self.subwords[last - before].place._replace(end=self.subwords[last].place.end)

    def cell_of(self, phrase: Place) -> tuple[int, int] | None:
        """The inverse of `place_of`, or None if the window lacks the phrase."""
        first, last = self._starts.get((phrase.turn, phrase.start)), self._ends.get((phrase.turn, phrase.end))
        fits = first is not None and last is not None and 0 <= last - first < MAX_PHRASE_SUBWORDS
        return (last, last - first) if fits else None  # type: ignore[return-value,operator]

    @cached_property
    def _starts(self) -> dict[tuple[int, int], int]:
        return {one.place[:2]: index for index, one in enumerate(self.subwords) if one.may_start}

    @cached_property
    def _ends(self) -> dict[tuple[int, int], int]:
        return {one.place[::2]: index for index, one in enumerate(self.subwords) if one.may_end}


class WindowMaker:
    def __init__(self, tokenizer: str, max_subwords: int) -> None:
        """`tokenizer` is the JSON of one of the `tokenizers` library."""
        self._tokenizer, self._max_subwords = Tokenizer.from_str(tokenizer), max_subwords
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._size = min(max_subwords - 2, _MAX_WINDOW)
        self._opening, self._closing = (_mark(one, -1) for one in self._tokenizer.encode("").ids)

    @classmethod
    def from_stored(cls, stored: Mapping[str, str]) -> Self:
        return cls(stored["tokenizer"], int(stored["max_subwords"]))

    def stored(self) -> dict[str, str]:
        return {"tokenizer": self._tokenizer.to_str(), "max_subwords": str(self._max_subwords)}

    def windows(self, turns: Sequence[Turn], pronouns: Sequence[Place]) -> list[Window]:
        """In reading order, as `pronouns` must be. They are cut from the end, so the last turn sees most."""
        if not pronouns:
            return []
        by_turn = [
            list(self._subwords(number, turn)) for number, turn in enumerate(turns[: pronouns[-1].turn + 2])
        ]
        subwords = [one for turn in by_turn for one in turn]
        starts = [one.place[:2] for one in subwords]
        waiting = [(one, bisect_right(starts, (one.turn, one.end - 1)) - 1) for one in pronouns]
        windows = []
        while waiting:
            end = min(waiting[-1][1] + self._size // 14, len(subwords))
            first, openings = 0, []
            if end > self._size:
                # Past long replies, a pronoun often goes back to what the user asked, so those openings stay.
                opening = self._size // 16
                first = end - self._size + _OPENINGS * opening
                asked = [
                    by_turn[number]
                    for number in range(subwords[first].place.turn)
                    if turns[number].role != "answer"
                ]
                openings = [one for turn in asked[:1] + asked[1:][1 - _OPENINGS :] for one in turn[:opening]]
            # A pronoun with too little text before it is left to the next window.
            own = [(one, index) for one, index in waiting if not first or index >= first + self._size // 3]
            del waiting[-len(own) :]
            shift = 1 + len(openings) - first
            read = [self._opening, *openings, *subwords[first:end], self._closing]
            windows.append(Window(read, {one: index + shift for one, index in own}))
        return windows[::-1]

    def _subwords(self, number: int, turn: Turn) -> Iterator[Subword]:
        speaker = _BY_ROLE[turn.role] if _NO_NAME.fullmatch(turn.speaker.lower()) else turn.speaker[:30]
        name = f"\n{'Caption' if turn.role == 'caption' else speaker}: "
        encoded = self._tokenizer.encode(name + turn.text, add_special_tokens=False)
        words = [match.span() for match in _UNBROKEN.finditer(turn.text)]
        starts, ends = {start for start, _ in words}, {end for _, end in words}
        breaks = [match.start() for match in re.finditer("\n", turn.text)]
        for id_, (start, end) in zip(encoded.ids, encoded.offsets, strict=True):
            start, end = max(start - len(name), 0), end - len(name)
            if end <= 0:
                yield _mark(id_, number)
                continue
            start += start + 1 < end and turn.text[start] == " "  # some tokenizers take in the space
            line = (number << 16) + bisect_right(breaks, start)
            yield Subword(
                id_,
                Place(number, start, end),
                line,
                start < end and start in starts,
                end > start and end in ends,
            )


def _mark(id_: int, turn: int) -> Subword:
    return Subword(id_, Place(turn, 0, 0), -1, False, False)
