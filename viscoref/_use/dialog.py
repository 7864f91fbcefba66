"""A person's own dialog, and who says what in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from PIL.Image import Image

from viscoref._errors import InputError
from viscoref._formats.visdial import MAX_UTTERANCE_CHARACTERS
from viscoref._text.tokens import plain_apostrophes

MAX_TURNS = 2000
MAX_CHARACTERS = 100_000
MAX_OPTIONS = 1000

Role = Literal["caption", "question", "answer"]
PictureSource = str | Path | bytes | Image

_ROLES: dict[str, Role] = {"c": "caption", "q": "question", "a": "answer"}
_LABEL = re.compile(r"\s*(?ai:(caption|question|answer|q|a)) ?\d{0,4}\s?[:\uff1a]")
# People leave "?" out of questions and put it after guesses, so the opening words are the better sign.
_QUESTION = re.compile(
    r"""(?: (?:what|where|who|which|why|when|how)\b (?!\ (?:i|looks|appears|seems)\b)
          | (?:is|are|was|were|do|does|did|has|have|can|could|would|will) (?:n'?t)?
            \ (?:he|she|it|they|you|there|this|that|these|those|the|his|her|its|their|any\w*)\b
          | any(?:one|body|thing)?\b )""",
    re.VERBOSE,
)
# Control codes other than white space, and the halves of a character that JSON's escapes can leave.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_REPLY = re.compile(r"(?:yes|yeah|yep|no|nope)\b")


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str  # as written, without its label


@dataclass(frozen=True)
class Dialog:
    """A conversation about a picture.

    `turns` are questions and answers, each with an optional "Q:" or "A:" before it. A `caption` that
    isn't blank comes before them, as turn 0. `picture` is a path, a file's bytes or a Pillow image.
    `options` are the answers to rank for the last question.
    """

    turns: Sequence[str]
    caption: str | None = field(default=None, kw_only=True)
    picture: PictureSource | None = field(default=None, kw_only=True, repr=False)
    options: Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _check_texts("turns", self.turns, MAX_TURNS)
        _check_texts("caption", [] if self.caption is None else [self.caption], 1)
        if self.options is not None:
            _check_texts("options", self.options, MAX_OPTIONS)
            if not self.options or not all(option.strip() for option in self.options):
                raise InputError("options is empty or has a blank one; fill it in, or leave options out")
        if not isinstance(self.picture, PictureSource | None):
            raise InputError(f"picture is a {type(self.picture).__name__}; give a path, bytes or an image")
        if not any(turn.text.strip() for turn in turns_of(self)):
            raise InputError("the dialog has no text; write one utterance a turn")


def turns_of(dialog: Dialog) -> list[Turn]:
    """The caption, if there is one, and then every other turn. Offsets in results are into these."""
    labelled = [_split_label(text) for text in dialog.turns]
    if dialog.caption and dialog.caption.strip():
        role, text = _split_label(dialog.caption)
        labelled.insert(0, ("caption", text if role == "caption" else dialog.caption))
    turns: list[Turn] = []
    for number, (role, text) in enumerate(labelled):
        if number and role == "caption":
            raise InputError(f"turn {number} is a caption; give one dialog, with its one caption first")
        if role is None and not turns:
            role = "question" if _opens_with_question(labelled) else "caption"
        elif role is None:
            role = "answer" if turns[-1].role == "question" and not _starts(_QUESTION, text) else "question"
        turns.append(Turn(role, text))
    return turns


def last_question(turns: Sequence[Turn]) -> int:
    numbers = [number for number, turn in enumerate(turns) if turn.role == "question"]
    if not numbers or not turns[numbers[-1]].text.strip(" ?"):
        raise InputError('there is no question to answer; end the dialog with one, after "Q:"')
    return numbers[-1]


def _split_label(text: str) -> tuple[Role | None, str]:
    label = _LABEL.match(text)
    return (_ROLES[label[1][0].lower()], text[label.end() :].strip()) if label else (None, text)


def _opens_with_question(labelled: list[tuple[Role | None, str]]) -> bool:
    first = labelled[0][1]
    answered = any(role == "answer" or (not role and _starts(_REPLY, text)) for role, text in labelled[1:2])
    return answered or first.rstrip().endswith("?") or _starts(_QUESTION, first)


def _starts(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.match(" ".join(plain_apostrophes(text).lower().split())))


def _check_texts(name: str, texts: Sequence[str], most: int) -> None:
    if isinstance(texts, str) or not isinstance(texts, Sequence):
        raise InputError(f"{name} is not a list; give a list of strings")
    if len(texts) > most:
        raise InputError(f"there are {len(texts):,} {name}, and the limit is {most:,}; give fewer")
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"{name} has {text!r:.40}, which is not text; give strings")
        if len(_split_label(text)[1]) > MAX_UTTERANCE_CHARACTERS:
            raise InputError(
                f"{text[:40]!r}... has more than {MAX_UTTERANCE_CHARACTERS:,} characters; split or shorten it"
            )
        if odd := _NOT_TEXT.search(text):
            raise InputError(f"{text[:40]!r} has the code {odd[0]!r}, which is not text; remove it")
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise InputError(f"the {name} have more than {MAX_CHARACTERS:,} characters together; give fewer")
