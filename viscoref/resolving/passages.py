"""Links from a model that reads lower-case words: its passages, and their words' places in the turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

from viscoref.corpora.from_turns import resolver_dialog
from viscoref.corpora.records import CorefDialog
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.referents import find_referents
from viscoref.models.coref.stand_ins import Word, words_with_stand_ins
from viscoref.resolving.links import DialogInput, Link
from viscoref.resolving.results import Mention

# A passage is about twice a training dialog. The network's memory grows with the square of its length.
_NEW_WORDS = 200
_CONTEXT_WORDS = 200
_PIECE_WORDS = 60
_RECALLED_PHRASES = 4
# Every pronoun is compared with every other mention, so a turn that is dense with them counts as longer.
_WORDS_FOR_PRONOUN = 3


class _Piece(NamedTuple):
    """A turn or, if that is long, some of its sentences."""

    turn: int
    words: list[Word]


@dataclass(frozen=True)
class Passage:
    source: DialogInput
    context: list[_Piece]  # they have their own passage
    new: list[_Piece]

    @cached_property
    def dialog(self) -> CorefDialog:
        pieces = [*self.context, *self.new]
        return replace(
            resolver_dialog([]),
            sentences=[[word for word, _ in piece.words] for piece in pieces],
            speakers=[self.source.turns[piece.turn].role for piece in pieces],
            objects=self.source.objects,
            picture_vector=self.source.picture_vector,
        )

    @cached_property
    def first_new_word(self) -> int:
        return sum(len(piece.words) for piece in self.context)

    @cached_property
    def names(self) -> list[Span]:
        """Each name's words, without the article that was put before them."""
        found = []
        for first in (index + 1 for index in range(len(self._words) - 1) if self._is_added(index)):
            place = self._words[first][1][1]
            own = takewhile(lambda word: word[1][1] == place and word[1][0] not in ".?", self._words[first:])  # noqa: B023
            found.append((first, first + len(list(own)) - 1))
        return found

    def as_written(self, phrase: Span) -> Span:
        """The phrase with its names whole, and without an article that was put before one."""
        first, last = phrase[0], max(phrase[0], phrase[1] - self._is_added(phrase[1]))
        for start, end in self.names:
            first = start if start - 1 <= first <= end else first
            last = end if start - 1 <= last <= end else last
        return first, last

    def mention(self, span: Span) -> Mention:
        (turn, (_, (start, _))), (_, (_, (_, end))) = self._words[span[0]], self._words[span[1]]
        return Mention(turn, start, end, self.source.turns[turn].text[start:end])

    def recalling(self, earlier: Self, phrases: Sequence[Span]) -> Self:
        """A copy that also reads the last few of these phrases of an earlier passage, if it lacks them."""
        own = {(turn, place) for turn, (_, place) in self._words}
        recalled = []
        for first, last in dict.fromkeys(reversed(phrases)):
            with_article = first - (first > 0 and earlier._is_added(first - 1))
            turn, words = (
                earlier._words[first][0],
                [word for _, word in earlier._words[with_article : last + 1]],
            )
            if (turn, words[0][1]) not in own:
                recalled.append(_Piece(turn, [*words, (".", words[-1][1])]))
        context = [*self.context, *recalled[:_RECALLED_PHRASES]]
        return replace(
            self, context=sorted(context, key=lambda one: (one.turn, one.words[0][1] if one.words else ()))
        )

    def _is_added(self, index: int) -> bool:
        _, (_, (start, end)) = self._words[index]
        return start == end

    @cached_property
    def _words(self) -> list[tuple[int, Word]]:
        """Each word with the number of its turn."""
        return [(piece.turn, word) for piece in (*self.context, *self.new) for word in piece.words]


def passage_links(model: ResolverNetwork, dialogs: Sequence[DialogInput]) -> list[list[Link]]:
    """Each round takes every dialog's next passage, because a passage builds on the one before it."""
    parts, links = [list(passages(one)) for one in dialogs], [list[Link]() for _ in dialogs]
    for number in range(max(map(len, parts), default=0)):
        rows = [row for row, own in enumerate(parts) if number < len(own)]
        for row, found in zip(
            rows, find_referents(model, [parts[row][number].dialog for row in rows]), strict=True
        ):
            passage, recalled = parts[row][number], []
            for one in (one for one in found if one.word >= passage.first_new_word):
                phrases = list(map(passage.as_written, one.antecedents))
                pronoun, antecedents = passage.mention((one.word, one.word)), map(passage.mention, phrases)
                links[row].append(
                    Link(pronoun, [*dict.fromkeys(antecedents)], one.confidence, one.type, one.object_class)
                )
                recalled += phrases[:1]
            # A chain goes on past the reading window, because the next passage reads its phrase again.
            if number + 1 < len(parts[row]):
                parts[row][number + 1] = parts[row][number + 1].recalling(passage, recalled)
    return links


def passages(dialog: DialogInput) -> Iterator[Passage]:
    """Yield one passage for a dialog of usual length, or overlapping ones that each include the caption."""
    pieces = [
        _Piece(number, words)
        for number, turn in enumerate(dialog.turns)
        for words in _cut(words_with_stand_ins(turn))
    ]
    sizes = [_size(piece.words) for piece in pieces]
    first = 0
    while first < len(pieces):
        room = _NEW_WORDS + (0 if first else _CONTEXT_WORDS)
        end = first + max(_count_that_fit(sizes[first:], room), 1)
        earliest = first - _count_that_fit(sizes[:first][::-1], _CONTEXT_WORDS)
        caption = pieces[:1] if earliest and dialog.turns[0].role == "caption" else []
        yield Passage(dialog, [*caption, *pieces[earliest:first]], pieces[first:end])
        first = end


def _cut(words: list[Word]) -> Iterator[list[Word]]:
    """Cut a turn that is too long for a passage into short pieces, between sentences where it can."""
    if _size(words) > _NEW_WORDS:
        while len(words) > _PIECE_WORDS:
            ends = (end for end in range(_PIECE_WORDS, 0, -1) if words[end - 1][0][-1] in ".?!")
            end = next(ends, _PIECE_WORDS)
            yield words[:end]
            words = words[end:]
    yield words


def _size(words: list[Word]) -> int:
    return max(len(words), _WORDS_FOR_PRONOUN * sum(word.lower() in PRONOUNS for word, _ in words))


def _count_that_fit(sizes: list[int], room: int) -> int:
    for count, size in enumerate(sizes):
        room -= size
        if room < 0:
            return count
    return len(sizes)
