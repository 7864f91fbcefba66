"""From a file or a request to a `Dialog`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import users_path
from viscoref.dialogs.dialog import Dialog
from viscoref.dialogs.keys import USUAL_KEYS, Keys
from viscoref.dialogs.logs import Log
from viscoref.dialogs.records import contents_of, warn_of_unread
from viscoref.dialogs.roles import turns_from
from viscoref.dialogs.turns import PictureSource

_URI = re.compile(r"data:|https?://", re.IGNORECASE)


def read_dialog(path: str | Path, *, keys: Mapping[str, str] | None = None) -> Dialog:
    """Read one dialog. A picture that the file names is looked for beside that file.

    `keys` has the file's own key or column for a field, as in {"text": "comment"}.
    """
    log = Log(path, keys, is_log=False)
    records = list(islice(log.records(), 2))
    try:
        if len(records) > 1:
            raise InputError("there is more than one dialog; give one dialog, or read it as a log with --out")
        return dialog_of(records[0].value if records else [], log.path, keys=log.keys)
    except InputError as error:
        raise InputError(f"{log.path}: {error}") from error


def dialog_of(record: Any, path: Path | None, with_pictures: bool = True, keys: Keys = USUAL_KEYS) -> Dialog:
    """`path` is the file that holds the record. A record with none is a request, and may name no file."""
    contents = contents_of(record, keys)
    turns = [
        replace(turn, pictures=tuple(_found(one, path) for one in turn.pictures if with_pictures))
        if turn.pictures
        else turn
        for turn in turns_from(contents.messages)
    ]
    dialog = Dialog(turns, options=contents.options)
    warn_of_unread(contents.unread, path)
    return dialog


def _found(picture: PictureSource, path: Path | None) -> PictureSource:
    if not isinstance(picture, str) or _URI.match(picture):
        return picture
    if path is None:
        raise InputError("the server opens no files; send the picture as a data URI, or leave it out")
    return path.parent / users_path(picture)
