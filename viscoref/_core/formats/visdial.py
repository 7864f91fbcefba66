"""Reading VisDial's dialog and dense relevance files."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from viscoref._core.errors import InputError, RecordError
from viscoref._core.formats.json_stream import json_items
from viscoref._core.formats.records import (
    OPTION_COUNT,
    Dialog,
    ImageId,
    Rejection,
    Round,
    all_or_error,
    picture_key,
    straighten_apostrophes,
    string_id,
)
from viscoref._core.formats.streams import read_records

MAX_ROUNDS = 200
MAX_UTTERANCE_CHARACTERS = 1000

Index = Annotated[int, Field(ge=0, lt=2**31)]
Hundred = Field(min_length=OPTION_COUNT, max_length=OPTION_COUNT)


class _RawRound(BaseModel):
    question: Index
    answer: Index | None = None
    answer_options: Annotated[list[Index], Hundred] | None = None
    gt_index: Annotated[int, Field(ge=0, lt=OPTION_COUNT)] | None = None


class _RawDialog(BaseModel):
    image_id: ImageId
    caption: Annotated[str, Field(max_length=MAX_UTTERANCE_CHARACTERS)]
    dialog: Annotated[list[_RawRound], Field(min_length=1, max_length=MAX_ROUNDS)]


class _RawRelevance(BaseModel):
    image_id: ImageId
    round_id: Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
    relevance: Annotated[
        list[Annotated[float, Field(ge=0, allow_inf_nan=False)]],
        Hundred,
        Field(validation_alias=AliasChoices("gt_relevance", "relevance")),
    ]


@dataclass(frozen=True)
class Relevance:
    picture: str
    round_id: int  # from 1
    relevance: list[float]


def normalise(text: str, question: bool = False) -> str:
    """Text as VisDial has it: lower case, plain apostrophes, and no question mark after a question."""
    text = " ".join(straighten_apostrophes(text).lower().split())
    return text.rstrip("? ") if question else text


class _StringTable:
    def __init__(self, name: str, entries: list[Any]) -> None:
        self._name = name
        usable = [isinstance(entry, str) and len(entry) <= MAX_UTTERANCE_CHARACTERS for entry in entries]
        self._usable = np.array(usable, dtype=bool)
        self.texts = [
            normalise(entry, question=name == "questions") if fine else ""
            for entry, fine in zip(entries, usable, strict=True)
        ]
        self.ids = np.array([string_id(text) for text in self.texts], dtype=np.int64)
        self.used = np.zeros(len(entries), dtype=bool)

    def use(self, indices: list[int]) -> None:
        chosen = np.array(indices, dtype=np.int64)
        if indices and chosen.max() >= len(self.texts):
            raise RecordError(f"index {chosen.max()} is past the end of the {len(self.texts)} {self._name}")
        if len(bad := chosen[~self._usable[chosen]]):
            raise RecordError(
                f"{self._name}[{bad[0]}] is not text of at most {MAX_UTTERANCE_CHARACTERS} characters"
            )
        self.used[chosen] = True


class VisDialFile:
    """Holds the two string tables, and streams the dialogs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._questions = self._table("questions")
        self._answers = self._table("answers")
        self._captions: dict[int, str] = {}

    def records(self, one_per_picture: bool = False) -> Iterator[Dialog | Rejection]:
        """Yield each dialog or its rejection. With `one_per_picture`, a repeated picture is rejected."""
        number, seen = 0, set()
        for number, value in enumerate(json_items(self.path, "data.dialogs.item"), 1):
            try:
                dialog = self._dialog(_RawDialog.model_validate(value))
                if one_per_picture and dialog.picture in seen:
                    raise RecordError(f"image_id {dialog.picture} occurs twice")
            except (ValidationError, RecordError) as error:
                yield Rejection.of(f"dialog {number}", error)
            else:
                seen.add(dialog.picture)
                yield dialog
        if not number:
            raise InputError(f"{self.path} has no dialogs under data.dialogs; give a VisDial file")

    def evaluation_dialogs(self) -> list[Dialog]:
        return list(all_or_error(self.records(one_per_picture=True), self.path))

    def used_strings(self) -> dict[int, str]:
        """The captions, questions, answers and options of the dialogs read so far, by id."""
        return self._captions | {
            int(table.ids[index]): table.texts[index]
            for table in (self._questions, self._answers)
            for index in np.flatnonzero(table.used)
        }

    def _dialog(self, raw: _RawDialog) -> Dialog:
        rounds = [self._round(round_, number) for number, round_ in enumerate(raw.dialog, 1)]
        for number, round_ in enumerate(rounds[:-1], 1):
            if round_.answer is None:
                raise RecordError(f"round {number} has no answer, which only the last round may lack")
        caption = normalise(raw.caption)
        self._captions[string_id(caption)] = caption
        return Dialog(picture_key(raw.image_id), caption, rounds)

    def _round(self, raw: _RawRound, number: int) -> Round:
        answer, options, true_option = raw.answer, raw.answer_options, None
        self._questions.use([raw.question])
        self._answers.use((options or []) + ([] if answer is None else [answer]))
        if options and raw.gt_index is not None:
            true_option = raw.gt_index
            answer = options[true_option] if answer is None else answer
            if self._answers.ids[options[true_option]] != self._answers.ids[answer]:
                raise RecordError(
                    f"round {number}: gt_index, which counts from 0, doesn't point at the answer"
                )
        elif options and answer is not None:
            if answer not in options:
                raise RecordError(f"round {number}: the answer is not among answer_options")
            true_option = options.index(answer)
        return Round(
            self._questions.texts[raw.question],
            None if answer is None else self._answers.texts[answer],
            self._answers.ids[options].tolist() if options else None,
            true_option,
        )

    def _table(self, name: str) -> _StringTable:
        with closing(json_items(self.path, f"data.{name}")) as items:
            entries = next(items, None)
        if not isinstance(entries, list):
            raise InputError(f"{self.path} has no list at data.{name}; give a file in VisDial v1.0's format")
        return _StringTable(name, entries)


def read_relevance(path: Path) -> Iterator[Relevance | Rejection]:
    def parse(value: Any) -> Relevance:
        raw = _RawRelevance.model_validate(value)
        return Relevance(picture_key(raw.image_id), raw.round_id, raw.relevance)

    return read_records(path, parse, lambda found: f"round {found.round_id} of image_id {found.picture}")
