"""Reading users' own dialogs: JSON Lines with a caption, turns and a picture, or a table of turns."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import ijson
from pydantic import BaseModel, ConfigDict, Field

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import value_digest
from viscoref.core.json_stream import BoundedJson
from viscoref.core.progress import counted
from viscoref.core.rejects import Rejection
from viscoref.core.streams import json_values, open_utf8, parse_records
from viscoref.corpora.from_turns import ranker_dialog
from viscoref.corpora.picture_files import EmbeddedPicture
from viscoref.corpora.records import Dialog, picture_key, string_id
from viscoref.corpora.visdial import MAX_ROUNDS, VisDialFile, normalise
from viscoref.dialogs.data_uris import data_uri_content
from viscoref.dialogs.logs import is_table_of_dialogs, open_log
from viscoref.dialogs.transcripts import MAX_TURN_CHARACTERS
from viscoref.dialogs.turns import MAX_TURNS, MAX_UTTERANCE_CHARACTERS, Turn, read_turns, shortened
from viscoref.dialogs.written_dialogs import DIALOG_KEYS, unread_keys_warning, written_dialog

_EVENTS_TO_TELL_FORMAT = 1000
_MAX_LABEL_CHARACTERS = 200
_TURNS_USED = 2 * MAX_ROUNDS

# Given a limit, pydantic also refuses half a surrogate pair, which Parquet can't store.
Text = Annotated[str, Field(max_length=MAX_TURN_CHARACTERS + _MAX_LABEL_CHARACTERS)]


class _RawDialog(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    turns: Annotated[list[Text], Field(min_length=1, max_length=MAX_TURNS)]
    caption: Text | None = None
    picture: Annotated[str, Field(max_length=MAX_UTTERANCE_CHARACTERS)] | None = None


class OwnDialogsFile:
    def __init__(self, path: Path, picture_keys: Mapping[str, str] | None = None) -> None:
        """`picture_keys` has the key of each named picture whose key isn't simply its `picture_key`."""
        self.path = path
        self._picture_keys = picture_keys or {}
        self._strings: dict[int, str] = {}
        self._picture_names: set[str] = set()
        self._unread_keys: set[str] = set()
        self._shortened = 0
        self.embedded_pictures: dict[str, EmbeddedPicture] = {}  # of the dialogs read so far, by key

    def records(self, one_per_picture: bool = False) -> Iterator[Dialog | Rejection]:
        name = (lambda dialog: f"picture {dialog.picture}") if one_per_picture else None
        record = None
        for record in parse_records(self._values(), self._dialog, name):
            if isinstance(record, Dialog):
                self._strings |= {string_id(text): text for text in (record.caption, *record.turns)}
            yield record
        if record is None:
            raise InputError(f"{self.path} has no dialogs; fill it or remove it")

    def used_strings(self) -> dict[int, str]:
        """The captions, questions and answers of the dialogs read so far, by id."""
        return dict(self._strings)

    def read_picture_names(self) -> list[str]:
        """Read the whole file, and return the names of its pictures as they are written."""
        for _ in parse_records(self._values(), self._dialog, None):
            pass
        return sorted(self._picture_names)

    def warnings(self) -> list[str]:
        """About the dialogs read so far."""
        found = [unread_keys_warning(sorted(self._unread_keys))] if self._unread_keys else []
        if self._shortened:
            found.append(
                f"{counted(self._shortened, 'dialog is', 'dialogs are')} used in part: up to "
                f"{MAX_UTTERANCE_CHARACTERS:,} characters of a turn, and the first {_TURNS_USED} turns"
            )
        return [f"{self.path}: {warning}" for warning in found]

    def _values(self) -> Iterator[tuple[str, Any] | Rejection]:
        if not is_table_of_dialogs(self.path):
            return json_values(self.path)
        return (
            Rejection.of(place, value) if isinstance(value, RecordError) else (place, value)
            for place, value in open_log(self.path).records()
        )

    def _dialog(self, value: Any) -> Dialog:
        embedded = None
        if isinstance(value, dict):
            written = written_dialog(value)
            embedded = data_uri_content(str(written.picture()))
            value = written.fields | {"picture": written.picture() if embedded is None else None}
            self._unread_keys.update(written.unread_keys)
        raw = _RawDialog.model_validate(value)
        turns, name = _turns_of(raw), (raw.picture or "").strip()
        used = [shortened(turn) for turn in turns[: _TURNS_USED + (turns[0].role == "caption")]]
        dialog = ranker_dialog(used)
        if not dialog.rounds:
            raise RecordError("turns has no question")
        self._shortened += used != turns
        if embedded is not None:
            picture = EmbeddedPicture.of(embedded, self.path)
            self.embedded_pictures[picture.picture] = picture
            return replace(dialog, picture=picture.picture)
        if not name:
            return replace(dialog, picture=f"none:{value_digest(dialog.caption, dialog.turns)[:16]}")
        self._picture_names.add(name)
        return replace(dialog, picture=self._picture_keys.get(name) or picture_key(name))


def open_dialogs(path: Path) -> VisDialFile | OwnDialogsFile:
    """Choose a reader by the file's first keys or, if its start isn't valid JSON, by its suffix."""
    if is_table_of_dialogs(path):
        return OwnDialogsFile(path)
    # The reader names any fault in the file, and goes on if it can.
    with suppress(ijson.JSONError, InputError), open_utf8(path) as stream:
        events = ijson.parse(BoundedJson(stream, path), multiple_values=True)
        for prefix, _, _ in islice(events, _EVENTS_TO_TELL_FORMAT):
            if prefix.removeprefix("item.").lower() in DIALOG_KEYS["turns"]:
                return OwnDialogsFile(path)
            if prefix in ("data.questions", "data.answers", "data.dialogs"):
                return VisDialFile(path)
    in_lines = {".jsonl", ".jsonlines", ".ndjson"} & {suffix.lower() for suffix in path.suffixes}
    return OwnDialogsFile(path) if in_lines else VisDialFile(path)


def _turns_of(raw: _RawDialog) -> list[Turn]:
    try:
        turns = read_turns(raw.caption, raw.turns, alternating=True)
    except InputError as error:
        raise RecordError(str(error)) from error
    for number, turn in enumerate(turns[-len(raw.turns) :]):
        if not normalise(turn.text, question=turn.role == "question"):
            raise RecordError(f"turns.{number} has no words")
    if any(len(turn.text) > MAX_TURN_CHARACTERS for turn in turns):
        raise RecordError(f"a turn has more than {MAX_TURN_CHARACTERS:,} characters")
    return turns
