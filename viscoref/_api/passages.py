"""Splitting turns into inputs for the resolver, and mapping its words back to the user's characters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
# Every pronoun is compared with every other mention, so a turn that is dense with them counts as longer.
_WORDS_FOR_PRONOUN = 3
MAX_PRONOUNS = 4000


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
    """Yield one passage for a dialog of usual length, or overlapping ones that each include the caption."""
    tokens = [resolver_words(turn) for turn in turns]
    pronouns = [sum(word.lower() in PRONOUNS for word, _ in found) for found in tokens]
    if sum(pronouns) > MAX_PRONOUNS:
        raise InputError(
            f"the dialog has {sum(pronouns):,} pronouns, and the limit is {MAX_PRONOUNS:,}; split it"
        )
    sizes = [
        max(len(found), _WORDS_FOR_PRONOUN * count) for found, count in zip(tokens, pronouns, strict=True)
    ]
    caption = [0] if turns[0].role == "caption" and sizes[0] <= _CONTEXT_WORDS else []
    first = 0
    while first < len(turns):
        room = _NEW_WORDS + (0 if first else _CONTEXT_WORDS)
        end = first + max(_count_that_fit(sizes[first:], room), 1)
        earliest = first - _count_that_fit(sizes[:first][::-1], _CONTEXT_WORDS)
        numbers = sorted({*caption, *range(earliest, end)})
        dialog = resolver_dialog([turns[number] for number in numbers])
        if regions:
            dialog = replace(dialog, objects=regions.labels, picture_vector=regions.picture_vector)
        places = [(number, *span) for number in numbers for _, span in tokens[number]]
        yield Passage(dialog, turns, places, range(first, end))
        first = end


def _count_that_fit(sizes: list[int], room: int) -> int:
    for count, size in enumerate(sizes):
        room -= size
        if room < 0:
            return count
    return len(sizes)
