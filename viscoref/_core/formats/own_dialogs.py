"""Reading users' own dialogs: JSON Lines with a caption, turns and a picture, and no index tables."""

import difflib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import ijson
from pydantic import BaseModel, ConfigDict, Field

from viscoref._core.errors import InputError, RecordError
from viscoref._core.files import value_digest
from viscoref._core.formats.records import Dialog, Rejection, picture_key, string_id
from viscoref._core.formats.streams import open_utf8, read_records
from viscoref._core.formats.turns import (
    ranker_dialog,
    read_turns,
)
from viscoref._core.formats.visdial import MAX_ROUNDS, MAX_UTTERANCE_CHARACTERS, VisDialFile, normalise

_OPTIONAL_KEYS = {"caption": "caption", "picture": "picture", "image": "picture", "photo": "picture"}
_EVENTS_TO_TELL_FORMAT = 1000

Text = Annotated[str, Field(max_length=MAX_UTTERANCE_CHARACTERS)]


class _RawDialog(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    turns: Annotated[list[Text], Field(min_length=1, max_length=2 * MAX_ROUNDS)]
    caption: Text | None = None
    picture: Text | None = None


class OwnDialogsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._strings: dict[int, str] = {}

    def records(self, one_per_picture: bool = False) -> Iterator[Dialog | Rejection]:
        name = (lambda dialog: f"picture {dialog.picture}") if one_per_picture else None
        record = None
        for record in read_records(self.path, _dialog, name):
            if isinstance(record, Dialog):
                self._strings |= {string_id(text): text for text in (record.caption, *record.turns)}
            yield record
        if record is None:
            raise InputError(f"{self.path} has no dialogs; fill it or remove it")

    def used_strings(self) -> dict[int, str]:
        """The captions, questions and answers of the dialogs read so far, by id."""
        return dict(self._strings)


def open_dialogs(path: Path) -> VisDialFile | OwnDialogsFile:
    """Choose a reader by the file's first keys or, if its start isn't valid JSON, by its suffix."""
    with open_utf8(path) as stream:
        try:
            for prefix, _, _ in islice(ijson.parse(stream, multiple_values=True), _EVENTS_TO_TELL_FORMAT):
                if prefix in ("turns", "item.turns"):
                    return OwnDialogsFile(path)
                if prefix in ("data.questions", "data.answers", "data.dialogs"):
                    return VisDialFile(path)
        except (ijson.JSONError, UnicodeDecodeError):
            pass  # the reader says where, and goes on if it can
    in_lines = {".jsonl", ".jsonlines"} & {suffix.lower() for suffix in path.suffixes}
    return OwnDialogsFile(path) if in_lines else VisDialFile(path)


def _dialog(value: Any) -> Dialog:
    raw = _RawDialog.model_validate(value)
    _check_other_keys(raw)
    try:
        turns = read_turns(raw.caption, raw.turns, alternating=True)
    except InputError as error:
        raise RecordError(str(error)) from error
    for number, turn in enumerate(turns[-len(raw.turns) :]):
        if not normalise(turn.text, question=turn.role == "question"):
            raise RecordError(f"turns.{number} has no words")
    dialog, name = ranker_dialog(turns), (raw.picture or "").strip()
    if not dialog.rounds:
        raise RecordError("turns has no question")
    unpictured = f"none:{value_digest(dialog.caption, dialog.turns)[:16]}"
    return replace(dialog, picture=picture_key(name) if name else unpictured)


def _check_other_keys(raw: _RawDialog) -> None:
    """Raise if an unknown key looks like a misspelt caption or picture. Other unknown keys are allowed."""
    for key in raw.model_extra or {}:
        for close in difflib.get_close_matches(key.lower(), _OPTIONAL_KEYS, n=1, cutoff=0.75):
            if _OPTIONAL_KEYS[close] not in raw.model_fields_set:
                raise RecordError(f"the key {key!r} should be {_OPTIONAL_KEYS[close]!r}")
