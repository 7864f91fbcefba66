"""What the models say. `dataclasses.asdict` gives the commands' JSON."""

from dataclasses import dataclass, field
from typing import Literal

ReferenceType = Literal["listed", "unlisted", "non_referential"]


@dataclass(frozen=True)
class DetectedObject:
    label: str
    box: list[int]  # left, top, right and bottom, in pixels of the upright picture
    score: float  # from 0 to 1, by the network that found the box


@dataclass(frozen=True)
class Mention:
    """`start` and `end` slice the turn as it was written, without its label. Turns count from 0."""

    turn: int
    start: int
    end: int
    text: str
    # What it stands for in the picture, the best first. A mention is identified by its place alone.
    objects: list[DetectedObject] = field(default_factory=list, kw_only=True, compare=False)


@dataclass(frozen=True)
class Pronoun(Mention):
    """It refers to an earlier phrase ("listed"), to something that no phrase names, or to nothing."""

    type: ReferenceType
    antecedents: list[Mention]  # in reading order; empty unless the type is "listed"
    object: DetectedObject | None  # the first of `objects`
    confidence: float  # from 0 to 1: in the likeliest antecedent, or else in the type


@dataclass(frozen=True)
class Resolution:
    pronouns: list[Pronoun]
    rewritten: list[str]  # one a turn


@dataclass(frozen=True)
class Answer:
    text: str
    probability: float  # among the answers ranked with it


@dataclass(frozen=True)
class Ranking:
    turn: int
    question: str
    answers: list[Answer]  # the best first
