"""Reading a dialog file: plain text with one utterance a line, or JSON."""

import difflib
import json
import re
from pathlib import Path
from typing import Any

from viscoref._api.dialog import Dialog
from viscoref._core.errors import InputError
from viscoref._core.formats.streams import open_utf8

MAX_FILE_BYTES = 4 << 20

_KEYS = ("turns", "caption", "picture", "options")
# VisDial says "dialog", and the command line says "image".
_OTHER_NAMES = {"dialog": "turns", "image": "picture"}
# A line of text may open with a bracket too: "[laughs] yes".
_JSON_START = re.compile(r'\{|\[\s*["{\[\]]')


def read_dialog(path: str | Path) -> Dialog:
    """Read one dialog. A picture that a JSON file names is looked for beside that file."""
    path = Path(path).expanduser()
    with open_utf8(path, MAX_FILE_BYTES) as stream:
        text = b"".join(iter(lambda: stream.read(1 << 20), b"")).decode().replace("\ufeff", "").strip()
    try:
        if _JSON_START.match(text) or path.suffix.lower() in (".json", ".jsonl"):
            return _from_json(_parse_json(text), path.parent)
        return Dialog([line.strip() for line in re.split(r"[\r\n]", text) if line.strip()])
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


def _from_json(value: Any, folder: Path) -> Dialog:
    if isinstance(value, list):
        holds_a_dialog = len(value) == 1 and isinstance(value[0], dict) and "question" not in _lower(value[0])
        value = value[0] if holds_a_dialog else {"turns": value}
    fields = _fields(value) if isinstance(value, dict) else {}
    if not isinstance(fields.get("turns"), list):
        raise InputError('there is no list of turns; write {"caption": "...", "turns": ["...", "..."]}')
    picture = fields.get("picture")
    if not isinstance(picture, str | None):
        raise InputError(f"picture is {picture!r:.40}; give a file's path")
    return Dialog(
        [text for turn in fields["turns"] for text in _utterances(turn)],
        caption=fields.get("caption"),
        picture=folder / Path(picture).expanduser() if picture else None,
        options=fields.get("options"),
    )


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    """Return the known fields. Other keys, such as an id, are ignored unless they look like a typo."""
    fields: dict[str, Any] = {}
    for key, value in _lower(record).items():
        name = _OTHER_NAMES.get(key, key)
        if name in fields:
            raise InputError(f"{name} is given twice, under two names; keep one")
        if name in _KEYS:
            fields[name] = value
        elif close := difflib.get_close_matches(name, _KEYS, n=1, cutoff=0.65):
            raise InputError(f"unknown key {key!r}; rename it to {close[0]!r}, or remove it")
    return fields


def _utterances(turn: Any) -> list[Any]:
    if not isinstance(turn, dict):
        return [turn]
    question, answer = (_lower(turn).get(key) for key in ("question", "answer"))
    if not isinstance(question, str) or not isinstance(answer, str | None):
        raise InputError(
            f'{json.dumps(turn):.60} is not a turn; give one dialog whose turns are strings or {{"question": '
            '"...", "answer": "..."}'
        )
    if extra := next((key for key in _lower(turn) if key.endswith("options")), None):
        raise InputError(f'a turn has {extra}; move them to "options", beside the turns')
    return [f"Q: {question}", *([] if answer is None else [f"A: {answer}"])]


def _lower(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}
