"""Turns as the resolver's words, with the way back from a word to the user's characters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from viscoref._formats.records import CorefDialog
from viscoref._text.analysis import Span
from viscoref._text.tokens import plain_apostrophes, tokenise
from viscoref._use.dialog import Turn
from viscoref._use.results import Mention
from viscoref.models.detection.regions import Regions

# A passage is about twice a training dialog. The network's memory grows with the square of its length.
_NEW_WORDS = 200
_EARLIER_WORDS = 200


@dataclass(frozen=True)
class Passage:
    dialog: CorefDialog
    turns: Sequence[Turn]
    places: list[tuple[int, int, int]]  # each word's turn, start and end
    new_turns: range  # the others are context, and have their own passage

    def mention(self, span: Span) -> Mention:
        (turn, start, _), (_, _, end) = self.places[span[0]], self.places[span[1]]
        return Mention(turn, start, end, self.turns[turn].text[start:end])


def passages(turns: Sequence[Turn], regions: Regions | None) -> Iterator[Passage]:
    """One for a dialog of usual length. A longer one is read in overlapping parts, each with the caption."""
    tokens = [_tokens(turn) for turn in turns]
    sizes = [len(found) for found in tokens]
    caption = [0] if turns[0].role == "caption" else []
    first = 0
    while first < len(turns):
        room = _NEW_WORDS + (0 if first else _EARLIER_WORDS)
        end = first + max(_fitting(sizes[first:], room), 1)
        earliest = first - _fitting(sizes[:first][::-1], _EARLIER_WORDS)
        numbers = sorted({*caption, *range(earliest, end)})
        dialog = CorefDialog(
            key="",
            source="vispro",
            picture="",
            sentences=[[word for word, _ in tokens[number]] for number in numbers],
            speakers=[turns[number].role for number in numbers],
            caption_phrases=None,
            objects=regions.labels if regions else None,
            pronouns=None,
            clusters=None,
            picture_vector=regions.picture_vector if regions else None,
        )
        places = [(number, *span) for number in numbers for _, span in tokens[number]]
        yield Passage(dialog, turns, places, range(first, end))
        first = end


def _tokens(turn: Turn) -> list[tuple[str, Span]]:
    """Every training question ends in "?" and all else in ".", so these do, however they were typed."""
    tokens = [(plain_apostrophes(turn.text[start:end]), (start, end)) for start, end in tokenise(turn.text)]
    while tokens and not tokens[-1][0].strip("?!."):
        tokens.pop()
    if not tokens:
        return []
    # The mark is in no one's text, so it takes the place of the word before it.
    return [*tokens, ("?" if turn.role == "question" else ".", tokens[-1][1])]


def _fitting(sizes: list[int], room: int) -> int:
    for count, size in enumerate(sizes):
        room -= size
        if room < 0:
            return count
    return len(sizes)
