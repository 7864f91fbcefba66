"""The one record of a user's dialog, for prediction, serving, training and surveys: a list of turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Literal

from PIL.Image import Image

from viscoref.core.errors import InputError

MAX_TURNS = 2000
MAX_TURN_CHARACTERS = 20_000
MAX_UTTERANCE_CHARACTERS = 1000

Role = Literal["caption", "question", "answer"]
PictureSource = str | Path | bytes | Image


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str  # as written, without its label
    speaker: str = ""  # the name as the log has it; empty if there is none, as after "Q:"
    pictures: tuple[PictureSource, ...] = field(default=(), repr=False)  # those sent with this turn


def visdial_turns(caption: str, texts: Sequence[str]) -> list[Turn]:
    """Build turns from VisDial's form, where `texts` are unlabelled questions and answers in alternation."""
    others = (Turn("answer" if number % 2 else "question", text) for number, text in enumerate(texts))
    return [Turn("caption", caption), *others]


def sent_pictures(turns: Sequence[Turn]) -> list[PictureSource]:
    """Each picture once, in the order that they were first sent. Results number them so."""
    return list({_key(one): one for turn in turns for one in turn.pictures}.values())


def pictures_in_view(turns: Sequence[Turn]) -> list[list[int]]:
    """For each turn, the numbers of the pictures that were sent last, with it or before it."""
    numbers = {_key(one): number for number, one in enumerate(sent_pictures(turns))}
    sent = (list(dict.fromkeys(numbers[_key(one)] for one in turn.pictures)) for turn in turns)
    return list(accumulate(sent, _latest))


def _latest(earlier: list[int], own: list[int]) -> list[int]:
    return own or earlier


def _key(picture: PictureSource) -> object:
    return id(picture) if isinstance(picture, Image) else picture  # an image has no hash


def last_question(turns: Sequence[Turn]) -> int:
    numbers = [number for number, turn in enumerate(turns) if turn.role == "question"]
    if not numbers or not turns[numbers[-1]].text.strip(" ?"):
        raise InputError('there is no question to answer; end the dialog with one, after "Q:"')
    return numbers[-1]


def shortened(turn: Turn) -> Turn:
    """As much as the ranker reads. A long message usually asks at its end, and answers at its start."""
    limit = MAX_UTTERANCE_CHARACTERS
    return replace(turn, text=turn.text[-limit:] if turn.role == "question" else turn.text[:limit])
