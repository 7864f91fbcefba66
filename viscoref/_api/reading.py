"""Reading a dialog file: a typed transcript, or JSON."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from viscoref._api.dialog import Dialog
from viscoref._core.errors import InputError
from viscoref._core.files import users_path
from viscoref._core.formats.streams import read_text
from viscoref._core.formats.transcripts import transcript_turns
from viscoref._core.formats.written_dialogs import is_round, unread_keys_warning, written_dialog

MAX_FILE_BYTES = 4 << 20

# A line of text may open with a bracket too: "[laughs] yes".
_JSON_START = re.compile(r'\{|\[\s*["{\[\]]')
_URI = re.compile(r"data:|https?://", re.IGNORECASE)


def read_dialog(path: str | Path) -> Dialog:
    """Read one dialog. A picture that a JSON file names is looked for beside that file."""
    path = users_path(path)
    text = read_text(path, MAX_FILE_BYTES).replace("\ufeff", "").strip()
    try:
        if _JSON_START.match(text) or path.suffix.lower() in (".json", ".jsonl"):
            return _from_json(_parse_json(text), path)
        return Dialog(transcript_turns(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _parse_json(text: str) -> Any:
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({error}); fix it, or write one utterance a line") from error
    if end < len(text):
        raise InputError("more follows the first JSON value; give one dialog a file")
    return value


def _from_json(value: Any, path: Path) -> Dialog:
    if isinstance(value, list):
        holds_a_dialog = len(value) == 1 and isinstance(value[0], dict) and not is_round(value[0])
        value = value[0] if holds_a_dialog else {"turns": value}
    written = written_dialog(value if isinstance(value, dict) else {})
    fields, picture = written.fields, written.fields.get("picture")
    if not isinstance(fields.get("turns"), list):
        raise InputError('there is no list of turns; write {"caption": "...", "turns": ["...", "..."]}')
    if not isinstance(picture, str | None):
        raise InputError(f"picture is {picture!r:.40}; give a file's path")
    if picture and not _URI.match(picture):
        picture = path.parent / users_path(picture)
    dialog = Dialog(
        fields["turns"], caption=fields.get("caption"), picture=picture or None, options=fields.get("options")
    )
    if written.unread_keys:
        warnings.warn(f"{path}: {unread_keys_warning(written.unread_keys)}", stacklevel=3)
    return dialog
