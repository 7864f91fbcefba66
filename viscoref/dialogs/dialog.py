"""A person's own dialog, and who says what in it."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from viscoref.core.errors import InputError
from viscoref.dialogs.labels import find_labels
from viscoref.dialogs.transcripts import MAX_TURN_CHARACTERS, split_rounds
from viscoref.dialogs.turns import MAX_TURNS, MAX_UTTERANCE_CHARACTERS, PictureSource, Turn, read_turns

MAX_CHARACTERS = 100_000
MAX_OPTIONS = 1000

# Control codes other than white space, and the halves of a character that JSON's escapes can leave.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_NOT_UTF8 = re.compile(r"[\udc80-\udcff]")  # as `open_text` gives such a byte


@dataclass(frozen=True)
class Dialog:
    """A conversation about a picture.

    `turns` are questions and answers, each with an optional label such as "Q:" or "User:" before it. A
    `caption` that isn't blank comes before them, as turn 0. `picture` is a path, a file's bytes, a data URI
    or a Pillow image. `options` are the answers to rank for the last question.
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
        texts = [turn.text for turn in turns_of(self)]
        _check_lengths(texts, MAX_TURN_CHARACTERS)
        _check_lengths(self.options or [], MAX_UTTERANCE_CHARACTERS)
        if not any(text.strip() for text in texts):
            raise InputError("the dialog has no text; write one utterance a turn")
        parts = split_rounds(self.turns)
        if both := next((turn for turn, part in zip(self.turns, parts, strict=False) if turn != part), None):
            # Splitting it here would change the turn numbers that the caller counts on.
            message = f"{both[:40]!r} holds a question and an answer, but is read as one turn; split it"
            warnings.warn(message, stacklevel=3)


def turns_of(dialog: Dialog) -> list[Turn]:
    """The caption, if there is one, and then every other turn. Offsets in results are into these."""
    if not isinstance(dialog, Dialog):
        raise InputError(
            f"a {type(dialog).__name__} is not a dialog; give Dialog(turns), or read_dialog(path) for a file"
        )
    return read_turns(dialog.caption, dialog.turns)


def speaker_count(dialog: Dialog) -> int:
    """How many speakers the labels name."""
    labels = [label for label in find_labels(dialog.turns) if label and label.role != "caption"]
    return len({label.role if label.names_a_part else label.speaker for label in labels})


def dialogs_in(dialogs: Iterable[Dialog]) -> Iterable[Dialog]:
    if not isinstance(dialogs, Iterable):
        raise InputError(f"a {type(dialogs).__name__} is not a list of dialogs; put it in a list")
    return dialogs


def _check_lengths(texts: Sequence[str], most: int) -> None:
    for text in texts:
        if len(text) > most:
            raise InputError(f"{text[:40]!r}... has more than {most:,} characters; split or shorten it")


def _check_texts(name: str, texts: Sequence[str], most: int) -> None:
    if isinstance(texts, str) or not isinstance(texts, Sequence):
        raise InputError(f"{name} is not a list; give a list of strings")
    if len(texts) > most:
        raise InputError(f"there are {len(texts):,} {name}, and the limit is {most:,}; give fewer")
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"{name} has {text!r:.40}, which is not text; give strings")
        if _NOT_UTF8.search(text):
            raise InputError(f"{text[:40]!r} has a byte that is not UTF-8; save the file as UTF-8")
        if odd := _NOT_TEXT.search(text):
            raise InputError(f"{text[:40]!r} has the code {odd[0]!r}, which is not text; remove it")
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise InputError(f"the {name} have more than {MAX_CHARACTERS:,} characters together; give fewer")
