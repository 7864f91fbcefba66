"""Reading a file of one dialog, and turning a JSON record into a dialog."""

import json
import re
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import users_path
from viscoref.core.streams import read_text
from viscoref.dialogs.dialog import Dialog
from viscoref.dialogs.logs import is_parquet, open_log
from viscoref.dialogs.transcripts import transcript_turns
from viscoref.dialogs.turn_tables import table_delimiter
from viscoref.dialogs.written_dialogs import (
    WrittenDialog,
    is_turn,
    unread_keys_warning,
    written_dialog,
)

MAX_FILE_BYTES = 4 << 20

# A line of text may open with a bracket too: "[laughs] yes".
_JSON_START = re.compile(r'\{|\[\s*["{\[\]]')
_URI = re.compile(r"data:|https?://", re.IGNORECASE)
_SEVERAL_DIALOGS = "there is more than one dialog; give one dialog a file, or read it as a log with --out"


def read_dialog(path: str | Path) -> Dialog:
    """Read one dialog. A picture that the file names is looked for beside that file."""
    path = users_path(path)
    text = None if is_parquet(path) else read_text(path, MAX_FILE_BYTES).replace("\ufeff", "").strip()
    rows = list(islice(open_log(path).records(), 2)) if text is None or table_delimiter(text) else None
    try:
        if text is None or rows is not None:
            if not rows or len(rows) > 1:
                raise InputError(_SEVERAL_DIALOGS if rows else "the table has no rows")
            return dialog_of(written_record(rows[0][1]), path)
        if _JSON_START.match(text) or path.suffix.lower() in (".json", ".jsonl"):
            return dialog_of(written_record(_parse_json(text)), path)
        return Dialog(transcript_turns(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def written_record(value: Any) -> WrittenDialog:
    """`value` is a dialog's object or its list of turns, or the error that a log gave in their place."""
    if isinstance(value, InputError):
        raise value
    if isinstance(value, list):
        value = {"turns": value}
    written = written_dialog(value if isinstance(value, dict) else {})
    if not isinstance(written.fields.get("turns"), list):
        raise InputError('there is no list of turns; write {"caption": "...", "turns": ["...", "..."]}')
    return written


def dialog_of(written: WrittenDialog, path: Path | None, with_picture: bool = True) -> Dialog:
    """`path` is the file that holds the record. A record with none is a request, and may name no file."""
    fields, picture = written.fields, written.picture() if with_picture else None
    if not isinstance(picture, str | None):
        wanted = "a file's path" if path else "a data URI"
        raise InputError(f"picture is {picture!r:.40}; give {wanted}")
    if picture and not _URI.match(picture):
        if path is None:
            raise InputError("the server opens no files; send the picture as a data URI, or leave it out")
        picture = path.parent / users_path(picture)
    with warnings.catch_warnings():
        # The record has said where its turns end, so a message may well ask a question and answer it.
        warnings.filterwarnings("ignore", ".*holds a question and an answer")
        dialog = Dialog(
            fields["turns"],
            caption=fields.get("caption"),
            picture=picture or None,
            options=fields.get("options"),
        )
    if written.unread_keys:
        place = f"{path}: " if path else ""
        warnings.warn(place + unread_keys_warning(written.unread_keys), stacklevel=3)
    return dialog


def _parse_json(text: str) -> Any:
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({error}); fix it, or write one utterance a line") from error
    if end < len(text):
        raise InputError(_SEVERAL_DIALOGS)
    if isinstance(value, list) and value and isinstance(value[0], dict) and not is_turn(value[0]):
        if len(value) > 1:
            raise InputError(_SEVERAL_DIALOGS)
        return value[0]
    return value
