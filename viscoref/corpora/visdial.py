"""Reading VisDial's dialog and dense relevance files."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from viscoref.core.errors import InputError, RecordError
from viscoref.core.json_stream import json_items
from viscoref.core.rejects import Rejection, all_or_error
from viscoref.core.streams import read_records
from viscoref.corpora.records import (
    OPTION_COUNT,
    Dialog,
    ImageId,
    Round,
    picture_key,
    straighten_apostrophes,
    string_id,
)
from viscoref.dialogs.turns import MAX_UTTERANCE_CHARACTERS

MAX_ROUNDS = 200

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
        self._unusable = {index for index, fine in enumerate(usable) if not fine}
        self.texts = [
            normalise(entry, question=name == "questions") if fine else ""
            for entry, fine in zip(entries, usable, strict=True)
        ]
        self.ids = np.array([string_id(text) for text in self.texts], dtype=np.int64)
        self.used = np.zeros(len(entries), dtype=bool)

    def use(self, index: int) -> None:
        self._check([index], index)
        self.used[index] = True

    def use_all(self, indices: list[int]) -> NDArray[np.int64]:
        """Return their ids."""
        chosen = np.fromiter(indices, np.int64, len(indices))
        self._check(indices, int(chosen.max()))
        self.used[chosen] = True
        return self.ids[chosen]

    def _check(self, indices: list[int], largest: int) -> None:
        if largest >= len(self.texts):
            raise RecordError(f"index {largest} is past the end of the {len(self.texts)} {self._name}")
        if self._unusable and (bad := [index for index in indices if index in self._unusable]):
            raise RecordError(
                f"{self._name}[{bad[0]}] is not text of at most {MAX_UTTERANCE_CHARACTERS} characters"
            )


@dataclass(frozen=True)
class StringUses:
    """Which strings some of a file's dialogs have."""

    captions: list[str]
    table_entries: bytes  # a bit for each question and then for each answer


class VisDialFile:
    """Holds the two string tables, and streams the dialogs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._questions = self._table("questions")
        self._answers = self._table("answers")
        self._captions: dict[int, str] = {}

    def records(self, one_per_picture: bool = False) -> Iterator[Dialog | Rejection]:
        """Yield each dialog or its rejection. With `one_per_picture`, a repeated picture is rejected."""
        is_empty = True
        for record in self.records_of(json_items(self.path, "data.dialogs.item"), one_per_picture):
            is_empty = False
            yield record
        if is_empty:
            raise InputError(f"{self.path} has no dialogs under data.dialogs; give a VisDial file")

    def records_of(
        self, values: Iterable[Any], one_per_picture: bool = False
    ) -> Iterator[Dialog | Rejection]:
        """As `records`, for JSON values that refer to this file's string tables."""
        seen = set()
        for number, value in enumerate(values, 1):
            try:
                dialog = self._dialog(_RawDialog.model_validate(value))
                if one_per_picture and dialog.picture in seen:
                    raise RecordError(f"image_id {dialog.picture} occurs twice")
            except (ValidationError, RecordError) as error:
                yield Rejection.of(f"dialog {number}", error)
            else:
                seen.add(dialog.picture)
                yield dialog

    def evaluation_dialogs(self) -> list[Dialog]:
        return list(all_or_error(self.records(one_per_picture=True), self.path))

    def used_strings(self) -> dict[int, str]:
        """The captions, questions, answers and options of the dialogs read so far, by id."""
        return self._captions | {
            string: table.texts[index]
            for table in (self._questions, self._answers)
            for string, index in zip(
                table.ids[table.used].tolist(), np.flatnonzero(table.used).tolist(), strict=True
            )
        }

    def take_uses(self) -> StringUses:
        """Return the strings of the dialogs read so far, in a small form, and forget them."""
        used = np.concatenate([self._questions.used, self._answers.used])
        uses = StringUses(list(self._captions.values()), np.packbits(used).tobytes())
        self._captions, self._questions.used[:], self._answers.used[:] = {}, False, False
        return uses

    def add_uses(self, uses: StringUses) -> None:
        """Count as used what `take_uses` gave for other dialogs of this file."""
        used = np.unpackbits(np.frombuffer(uses.table_entries, np.uint8)).astype(bool)
        questions, answers = len(self._questions.used), len(self._answers.used)
        self._questions.used |= used[:questions]
        self._answers.used |= used[questions : questions + answers]
        self._captions |= {string_id(caption): caption for caption in uses.captions}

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
        self._questions.use(raw.question)
        option_ids = self._answers.use_all(options).tolist() if options else None
        if answer is not None:
            self._answers.use(answer)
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
            option_ids,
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
