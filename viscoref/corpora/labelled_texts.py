"""Text as it was written, with labels on some of its pronouns: what the pointer learns from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from viscoref.corpora.records import PronounType, text_identity
from viscoref.corpora.tables import Row, Table
from viscoref.dialogs.turns import Turn

TURNS = pa.list_(pa.struct(dict.fromkeys(("role", "text", "speaker"), pa.string())))


class Place(NamedTuple):
    """A slice of a turn. Places sort in reading order."""

    turn: int
    start: int
    end: int

    def text_in(self, turns: Sequence[Turn]) -> str:
        return turns[self.turn].text[self.start : self.end]

    def precedes(self, other: "Place") -> bool:
        return (self.turn, self.end) <= (other.turn, other.start)

    def holds(self, other: "Place") -> bool:
        return self.turn == other.turn and self.start <= other.start and other.end <= self.end

    def overlaps(self, other: "Place") -> bool:
        return self.turn == other.turn and self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Label:
    pronoun: Place
    type: PronounType
    antecedents: Sequence[Place] = ()  # the earlier phrases for the same thing
    names: Sequence[Place] = ()  # those of them that a person would put in its place, if that is known
    spare: Sequence[Place] = ()  # the words of `names` that the person would leave out

    def accepts(self, phrase: Place | None, turns: Sequence[Turn]) -> bool:
        """Labellers differ on a phrase's bounds, so one that holds a right one or lies within it will do."""
        if phrase is None:
            return not self.antecedents
        return any(
            one.holds(phrase) or phrase.holds(one) or one.text_in(turns) == phrase.text_in(turns)
            for one in self.antecedents
        )


@dataclass(frozen=True)
class LabelledText:
    """A pronoun with no label is unknown, which is not the same as referring to nothing."""

    key: str
    turns: Sequence[Turn]
    labels: Sequence[Label]
    picture: str | None = None  # its key, where other data sets may hold the same conversation

    def __post_init__(self) -> None:
        """Put the labels in reading order. A pronoun that a file lists twice keeps its last label."""
        by_pronoun = {one.pronoun: one for one in self.labels}
        object.__setattr__(self, "labels", [by_pronoun[place] for place in sorted(by_pronoun)])

    @property
    def identities(self) -> set[str]:
        """As `CorefDialog.identities`."""
        text = text_identity([turn.text for turn in self.turns])
        return {text, f"picture:{self.picture}"} if self.picture else {text}


def turn_rows(turns: Iterable[Turn]) -> list[Row]:
    return [{"role": one.role, "text": one.text, "speaker": one.speaker} for one in turns]


def _from_row(row: Row) -> LabelledText:
    labels = [
        Label(
            Place(*one["pronoun"]),
            PronounType(one["type"]),
            [Place(*place) for place in one["antecedents"]],
            [Place(*place) for place in one["names"]],
        )
        for one in row["labels"]
    ]
    return LabelledText(row["key"], [Turn(**turn) for turn in row["turns"]], labels, row["picture"])


_PLACE = pa.list_(pa.int32())
_LABEL = {"pronoun": _PLACE, "type": pa.int8(), "antecedents": pa.list_(_PLACE), "names": pa.list_(_PLACE)}
LABELLED_TEXTS = Table[LabelledText](
    "labelled_texts",
    1,
    {"key": pa.string(), "turns": TURNS, "labels": pa.list_(pa.struct(_LABEL)), "picture": pa.string()},
    lambda text: vars(text) | {"turns": turn_rows(text.turns), "labels": list(map(vars, text.labels))},
    _from_row,
)


def occurrences(phrases: Iterable[str], turns: Sequence[Turn], before: Place) -> list[Place]:
    """Where these phrases stand as whole words, in any case. Of two that overlap, the longer counts."""
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)
    found = (
        Place(number, *match.span())
        for number, turn in enumerate(turns[: before.turn + 1])
        for match in pattern.finditer(turn.text)
    )
    return [place for place in found if place.precedes(before)]


def short_forms(name: str) -> list[str]:
    """A personal name, and the first or last name that a text goes on to use alone."""
    words = name.split()
    is_personal = 1 < len(words) <= 3 and words[0] != "The" and all(word[0].isupper() for word in words)
    return [name, *filter(str.isalpha, (words[0], words[-1]))] if is_personal else [name]
