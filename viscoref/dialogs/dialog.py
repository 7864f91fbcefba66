"""A person's own dialog, as programs give it."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from viscoref.core.errors import InputError, RecordError
from viscoref.dialogs.keys import USUAL_KEYS
from viscoref.dialogs.labels import labelled
from viscoref.dialogs.messages import MessageReader
from viscoref.dialogs.records import caption_message, warn_of_unread
from viscoref.dialogs.roles import Message, turns_from
from viscoref.dialogs.transcripts import holds_rounds
from viscoref.dialogs.turns import (
    MAX_TURN_CHARACTERS,
    MAX_TURNS,
    MAX_UTTERANCE_CHARACTERS,
    PictureSource,
    Turn,
)

MAX_CHARACTERS = 100_000
MAX_OPTIONS = 1000

# What binary files have, and the halves of a character that JSON's escapes can leave.
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Dialog:
    """A conversation, which may be about a picture.

    `turns` are strings, each with an optional label such as "Q:" or "User:", or messages such as
    {"role": "user", "content": "..."}. A `caption` that isn't blank comes before them, as turn 0. `picture`
    is a path, a file's bytes, a data URI or a Pillow image, and takes the place of any that messages have.
    If it isn't given, it becomes the last of theirs. `options` are the answers to rank for the last question.
    """

    turns: Sequence[str] | Sequence[Mapping[str, Any]] | Sequence[Turn]
    caption: str | None = field(default=None, kw_only=True)
    picture: PictureSource | None = field(default=None, kw_only=True, repr=False)
    options: Sequence[str] | None = field(default=None, kw_only=True)
    _read: list[Turn] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        _check_texts("caption", [] if self.caption is None else [self.caption], 1, MAX_TURN_CHARACTERS)
        if self.options is not None:
            _check_texts("options", self.options, MAX_OPTIONS, MAX_UTTERANCE_CHARACTERS)
            if not self.options or not all(option.strip() for option in self.options):
                raise InputError("options is empty or has a blank one; fill it in, or leave options out")
        if not isinstance(self.picture, PictureSource | None):
            raise InputError(f"picture is a {type(self.picture).__name__}; give a path, bytes or an image")
        turns = _read(self.caption, self.turns)
        check_turns(turns)
        if sum(len(turn.text) for turn in turns if turn.role != "caption") > MAX_CHARACTERS:
            raise InputError(f"the turns have more than {MAX_CHARACTERS:,} characters together; give fewer")
        last = next((turn.pictures[-1] for turn in reversed(turns) if turn.pictures), None)
        if self.picture is None:
            object.__setattr__(self, "picture", last)
        elif self.picture != last:
            turns = [
                replace(one, pictures=() if number else (self.picture,)) for number, one in enumerate(turns)
            ]
        object.__setattr__(self, "_read", turns)


def turns_of(dialog: Dialog) -> list[Turn]:
    """The caption, if there is one, and then every other turn. Offsets in results are into these."""
    if not isinstance(dialog, Dialog):
        raise InputError(
            f"a {type(dialog).__name__} is not a dialog; give Dialog(turns), or read_dialog(path) for a file"
        )
    return list(dialog._read)


def speaker_count(dialog: Dialog) -> int:
    return len({turn.speaker.lower() or turn.role for turn in turns_of(dialog) if turn.role != "caption"})


def dialogs_in(dialogs: Iterable[Dialog]) -> Iterable[Dialog]:
    if not isinstance(dialogs, Iterable):
        raise InputError(f"a {type(dialogs).__name__} is not a list of dialogs; put it in a list")
    return dialogs


def check_turns(turns: Sequence[Turn]) -> None:
    has_caption = any(turn.role == "caption" for turn in turns[:1])
    _check_texts("turns", [turn.text for turn in turns], MAX_TURNS, MAX_TURN_CHARACTERS, has_caption)
    if not any(turn.text.strip() for turn in turns):
        raise RecordError("the dialog has no text; write one utterance a turn")


def _read(caption: str | None, given: Sequence[Any]) -> list[Turn]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        raise InputError("turns is not a list; give a list of strings, or of messages")
    opening = caption_message(caption)
    if all(isinstance(one, Turn) for one in given):
        return [*turns_from(opening), *given]
    if any(isinstance(one, Mapping) for one in given):
        reader = MessageReader(USUAL_KEYS)
        messages = reader.read(given)
        warn_of_unread(reader.unread, None)
        return turns_from([*opening, *messages])
    _check_texts("turns", given, MAX_TURNS, MAX_CHARACTERS)
    lines = list(map(Message, given))
    if holds_rounds(lines):
        # Splitting it here would change the turn numbers that the caller counts on.
        warnings.warn(
            "a string holds a question and an answer, but is read as one turn; split it", stacklevel=4
        )
    return turns_from([*opening, *labelled(lines)])


def _check_texts(name: str, texts: Sequence[str], most: int, longest: int, uncounted: int = 0) -> None:
    if isinstance(texts, str) or not isinstance(texts, Sequence):
        raise RecordError(f"{name} is not a list; give a list of strings")
    if len(texts) - uncounted > most:
        raise RecordError(f"there are {len(texts):,} {name}, and the limit is {most:,}; give fewer")
    for text in texts:
        if not isinstance(text, str):
            raise RecordError(f"{name} has {text!r:.40}, which is not text; give strings")
        if odd := _NOT_TEXT.search(text):
            raise RecordError(f"{text[:40]!r} has {odd[0]!r}, which is not text; remove it, or save as UTF-8")
        if len(text) > longest:
            raise RecordError(f"{text[:40]!r}... has more than {longest:,} characters; split or shorten it")
