"""Splitting turns into inputs for the resolver, and mapping its words back to the user's characters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from viscoref._api.results import Mention
from viscoref._core.errors import InputError
from viscoref._core.formats.records import CorefDialog
from viscoref._core.formats.turns import Turn, resolver_dialog, resolver_words
from viscoref._core.text.analysis import Span
from viscoref._core.text.pronouns import PRONOUNS
from viscoref.models.vision.regions import Regions

# A passage is about twice a training dialog. The network's memory grows with the square of its length.
_NEW_WORDS = 200
_CONTEXT_WORDS = 200
_PIECE_WORDS = 60
# Every pronoun is compared with every other mention, so a turn that is dense with them counts as longer.
_WORDS_FOR_PRONOUN = 3
MAX_PRONOUNS = 4000


class _Piece(NamedTuple):
    """A turn or, if that is long, some of its sentences."""

    turn: int
    words: list[tuple[str, Span]]


@dataclass(frozen=True)
class Passage:
    dialog: CorefDialog
    turns: Sequence[Turn]
    places: list[tuple[int, int, int]]  # each word's turn, start and end
    first_new_word: int  # the words before it are context, and have their own passage

    def mention(self, span: Span) -> Mention:
        (turn, start, _), (_, _, end) = self.places[span[0]], self.places[span[1]]
        return Mention(turn, start, end, self.turns[turn].text[start:end])


def passages(turns: Sequence[Turn], regions: Regions | None) -> Iterator[Passage]:
    """Yield one passage for a dialog of usual length, or overlapping ones that each include the caption."""
    pieces = [
        _Piece(number, words) for number, turn in enumerate(turns) for words in _cut(resolver_words(turn))
    ]
    pronouns = sum(word.lower() in PRONOUNS for piece in pieces for word, _ in piece.words)
    if pronouns > MAX_PRONOUNS:
        raise InputError(f"the dialog has {pronouns:,} pronouns, and the limit is {MAX_PRONOUNS:,}; split it")
    sizes = [_size(piece.words) for piece in pieces]
    caption = [0] if turns[0].role == "caption" else []
    first = 0
    while first < len(pieces):
        room = _NEW_WORDS + (0 if first else _CONTEXT_WORDS)
        end = first + max(_count_that_fit(sizes[first:], room), 1)
        earliest = first - _count_that_fit(sizes[:first][::-1], _CONTEXT_WORDS)
        chosen = [pieces[number] for number in sorted({*caption, *range(earliest, end)})]
        dialog = replace(
            resolver_dialog([]),
            sentences=[[word for word, _ in piece.words] for piece in chosen],
            speakers=[turns[piece.turn].role for piece in chosen],
        )
        if regions:
            dialog = replace(dialog, objects=regions.labels, picture_vector=regions.picture_vector)
        places = [(piece.turn, *span) for piece in chosen for _, span in piece.words]
        yield Passage(
            dialog, turns, places, len(places) - sum(len(piece.words) for piece in pieces[first:end])
        )
        first = end


def _cut(words: list[tuple[str, Span]]) -> Iterator[list[tuple[str, Span]]]:
    """Cut a turn that is too long for a passage into short pieces, between sentences where it can."""
    if _size(words) > _NEW_WORDS:
        while len(words) > _PIECE_WORDS:
            ends = (end for end in range(_PIECE_WORDS, 0, -1) if words[end - 1][0][-1] in ".?!")
            end = next(ends, _PIECE_WORDS)
            yield words[:end]
            words = words[end:]
    yield words


def _size(words: list[tuple[str, Span]]) -> int:
    return max(len(words), _WORDS_FOR_PRONOUN * sum(word.lower() in PRONOUNS for word, _ in words))


def _count_that_fit(sizes: list[int], room: int) -> int:
    for count, size in enumerate(sizes):
        room -= size
        if room < 0:
            return count
    return len(sizes)
