"""The results that the models return. `dataclasses.asdict` turns them into the commands' JSON."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from viscoref.english.pronouns import Unchanged

ReferenceType = Literal["listed", "unlisted", "non_referential"]


@dataclass(frozen=True)
class DetectedObject:
    label: str
    box: list[int]  # left, top, right and bottom, in pixels of the upright picture
    score: float  # from 0 to 1, by the network that found the box
    picture: int = 0  # which of the dialog's pictures it is in, in the order that they were first sent


@dataclass(frozen=True)
class Mention:
    """A piece of a turn.

    `start` and `end` slice the turn as written, without its label. Turns count from 0.
    """

    turn: int
    start: int
    end: int
    text: str
    # The objects in the picture that it refers to, likeliest first. Comparing mentions ignores them.
    objects: list[DetectedObject] = field(default_factory=list, kw_only=True, compare=False)


@dataclass(frozen=True)
class Pronoun(Mention):
    """A pronoun. It refers to an earlier phrase ("listed"), to something unnamed, or to nothing."""

    type: ReferenceType
    antecedents: list[Mention]  # in reading order; empty unless the type is "listed"
    object: DetectedObject | None  # the first of `objects`
    confidence: float  # from 0 to 1: in the likeliest antecedent, or else in the type
    unchanged: Unchanged | None = None  # why the rewritten turn still has it; None if it was replaced
    name: str | None = None  # the words that stand for it, whether or not it was replaced
    named_from: Literal["text", "picture"] | None = None


class _Drawable:
    """A notebook shows it with `_draw`, which a slot keeps out of `vars`, copies and pickles."""

    __slots__ = ("_draw",)

    def _repr_html_(self) -> str | None:
        return draw(self) if (draw := getattr(self, "_draw", None)) else None

    def __getstate__(self) -> object:
        return vars(self)


@dataclass(frozen=True)
class Resolution(_Drawable):
    pronouns: list[Pronoun]
    rewritten: list[str]  # each turn, with its pronouns replaced
    standalone: str = ""  # the last of `rewritten`, which is what a search needs
    picture_errors: list[str] = field(default_factory=list)  # for each picture that was left out, the cause

    def __post_init__(self) -> None:
        object.__setattr__(self, "standalone", self.rewritten[-1] if self.rewritten else "")


@dataclass(frozen=True)
class Answer:
    text: str
    probability: float  # among the answers ranked with it


@dataclass(frozen=True)
class Ranking:
    turn: int
    question: str
    answers: list[Answer]  # sorted by falling probability


Result = TypeVar("Result", Resolution, Ranking)


@dataclass(frozen=True)
class LogResult(Generic[Result]):
    """What one dialog of a log gave: a result, or else an error."""

    id: str | int  # the dialog's own, or else its number in the log, counted from 1
    result: Result | None
    error: str | None  # its place in the file, the cause and the mend
