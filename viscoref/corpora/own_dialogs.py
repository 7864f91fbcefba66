"""Users' own dialogs in the form that training, selection and surveys read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import ijson

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import value_digest
from viscoref.core.json_stream import BoundedJson
from viscoref.core.progress import counted
from viscoref.core.rejects import Rejection
from viscoref.core.streams import open_utf8, parse_records
from viscoref.corpora.from_turns import ranker_dialog
from viscoref.corpora.picture_files import EmbeddedPicture
from viscoref.corpora.records import Dialog, picture_key, string_id
from viscoref.corpora.visdial import MAX_ROUNDS, VisDialFile, normalise
from viscoref.dialogs.data_uris import data_uri_content
from viscoref.dialogs.dialog import check_turns
from viscoref.dialogs.logs import Log
from viscoref.dialogs.records import contents_of, unread_keys_warning
from viscoref.dialogs.roles import turns_from
from viscoref.dialogs.turns import MAX_UTTERANCE_CHARACTERS, sent_pictures, shortened

_EVENTS_TO_TELL_FORMAT = 1000
_TURNS_USED = 2 * MAX_ROUNDS


class OwnDialogsFile:
    def __init__(
        self, path: Path, picture_keys: Mapping[str, str] | None = None, keys: Mapping[str, str] | None = None
    ) -> None:
        """`picture_keys` has the key of each named picture whose key isn't simply its `picture_key`."""
        self.path, self._log = path, Log(path, keys)
        self._picture_keys = picture_keys or {}
        self._strings: dict[int, str] = {}
        self._picture_names: set[str] = set()
        self._unread_keys: set[str] = set()
        self._shortened = 0
        self.embedded_pictures: dict[str, EmbeddedPicture] = {}  # of the dialogs read so far, by key

    def records(self, one_per_picture: bool = False) -> Iterator[Dialog | Rejection]:
        name = (lambda dialog: f"picture {dialog.picture}") if one_per_picture else None
        record, values = None, ((place, value) for _, place, value in self._log.records())
        for record in parse_records(values, self._dialog, name):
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
        for record in self._log.records():
            with suppress(RecordError):
                self._dialog(record.value)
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

    def _dialog(self, value: Any) -> Dialog:
        contents = contents_of(value, self._log.keys)
        self._unread_keys.update(contents.unread)
        turns = turns_from(contents.messages, alternating=True)
        check_turns(turns)
        for number, turn in enumerate(turns):
            if turn.role != "caption" and not normalise(turn.text, question=turn.role == "question"):
                raise RecordError(f"turn {number} has no words")
        used = [shortened(turn) for turn in turns[: _TURNS_USED + (turns[0].role == "caption")]]
        dialog = ranker_dialog(used)
        if not dialog.rounds:
            raise RecordError("turns has no question")
        self._shortened += used != turns
        source, *others = sent_pictures(turns) or [""]
        if others:
            raise RecordError(f"the dialog has {1 + len(others)} pictures, and training takes one; split it")
        if (embedded := source if isinstance(source, bytes) else data_uri_content(str(source))) is not None:
            picture = EmbeddedPicture.of(embedded, self.path)
            self.embedded_pictures[picture.picture] = picture
            return replace(dialog, picture=picture.picture)
        if not (name := str(source)):
            return replace(dialog, picture=f"none:{value_digest(dialog.caption, dialog.turns)[:16]}")
        if len(name) > MAX_UTTERANCE_CHARACTERS or re.search("[\ud800-\udfff]", name):
            raise RecordError(f"picture is {name!r:.40}; give a file's path")
        self._picture_names.add(name)
        return replace(dialog, picture=self._picture_keys.get(name) or picture_key(name))


def open_dialogs(path: Path, keys: Mapping[str, str] | None = None) -> VisDialFile | OwnDialogsFile:
    return VisDialFile(path) if _is_visdial(path) else OwnDialogsFile(path, keys=keys)


def _is_visdial(path: Path) -> bool:
    """Its files are too large to load, and show by their first keys."""
    with suppress(ijson.JSONError, InputError), open_utf8(path) as stream:
        # In small reads, so that the keys come before any fault further on.
        events = islice(ijson.parse(BoundedJson(stream, path), buf_size=64), _EVENTS_TO_TELL_FORMAT)
        return any(prefix in ("data.questions", "data.answers", "data.dialogs") for prefix, _, _ in events)
    return False
