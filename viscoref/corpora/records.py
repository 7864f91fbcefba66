"""The dialogs that readers give and models take."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from viscoref.english.analysis import Span
from viscoref.english.pronouns import find_pronouns

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

OPTION_COUNT = 100
_OFFICIAL_PICTURE = re.compile(r"(?:(?:coco|visualdialog)_[a-z]+\d{4}_)?(\d+)", re.IGNORECASE | re.ASCII)
_PICTURE_SUFFIX = re.compile(r"\.[a-z]{3,4}$", re.IGNORECASE)

ImageId = int | Annotated[str, Field(min_length=1, max_length=1000)]


@dataclass(frozen=True)
class Round:
    question: str
    answer: str | None = None
    options: list[int] | None = None  # string ids
    true_option: int | None = None


@dataclass(frozen=True)
class Dialog:
    """A VisDial dialog."""

    picture: str
    caption: str
    rounds: list[Round]

    @property
    def turns(self) -> list[str]:
        return [
            text for round_ in self.rounds for text in (round_.question, round_.answer) if text is not None
        ]

    @property
    def pronouns(self) -> list[str]:
        """The pronouns by which dialogs are selected (Yu et al., section 2.1). The caption's don't count."""
        return [turn[start:end].lower() for turn in self.turns for start, end in find_pronouns(turn)]

    @property
    def identities(self) -> set[str]:
        return _identities(self.picture, [self.caption, *self.turns])


class PronounType(IntEnum):
    LISTED = 0
    UNLISTED = 1
    NON_REFERENTIAL = 2


@dataclass(frozen=True)
class Pronoun:
    word: int
    type: PronounType
    candidates: list[Span]
    antecedents: list[Span]
    not_discussed: bool


@dataclass(frozen=True)
class CorefDialog:
    """A resolver's dialog. Sentence 0 is the caption, empty in a chat; spans are inclusive, over all."""

    key: str
    source: Literal["vispro", "vd-ref", "chat"]
    picture: str
    sentences: list[list[str]]
    speakers: list[str]
    caption_phrases: list[Span] | None
    objects: list[int] | None
    pronouns: list[Pronoun] | None
    clusters: list[list[Span]] | None
    # From the detector, for a model that reads it. No table stores it.
    picture_vector: "NDArray[np.float16] | None" = field(default=None, compare=False)

    @cached_property
    def words(self) -> list[str]:
        return [word for sentence in self.sentences for word in sentence]

    @property
    def identities(self) -> set[str]:
        return _identities(self.picture, self.words)


def _identities(picture: str, texts: list[str]) -> set[str]:
    """Return keys for finding duplicates: two dialogs match if they share a picture or all their letters."""
    return {f"picture:{picture}", text_identity(texts)}


def text_identity(texts: list[str]) -> str:
    letters = re.sub(r"\W", "", "".join(texts).lower())
    return f"text:{string_id(letters)}"


def picture_key(name: str | int) -> str:
    """The key that joins a dialog to its picture: the number in an official file name, or else the stem."""
    # macOS stores an accent in a file's name apart from its letter.
    composed = unicodedata.normalize("NFC", str(name).strip())
    stem = _PICTURE_SUFFIX.sub("", PureWindowsPath(composed).name)
    official = _OFFICIAL_PICTURE.fullmatch(stem)
    return (official[1].lstrip("0") or "0") if official else stem


def string_id(text: str) -> int:
    """A string's id is a hash of it, so that files with their own string tables can be mixed."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def straighten_apostrophes(text: str) -> str:
    return text.replace("\u2019", "'").replace("\u2018", "'").replace("\u02bc", "'")
