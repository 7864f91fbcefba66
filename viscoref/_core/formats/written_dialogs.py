"""The keys of a dialog that a user wrote in JSON. Prediction, training and surveys all read them here."""

import difflib
import json
import re
from dataclasses import dataclass
from typing import Any

from viscoref._core.errors import RecordError
from viscoref._core.formats.transcripts import split_rounds, without_system_prompt

# Each field's own name, and then the names that other tools give it.
DIALOG_KEYS = {
    "turns": ("turns", "dialog", "dialogue"),
    "caption": ("caption",),
    "picture": ("picture", "image", "photo", "img", "picture_path", "image_path", "photo_path", "image_file"),
    "options": ("options", "choices", "candidates", "answer_options"),
}
_ROUND_KEYS: dict[str, tuple[str, ...]] = {
    "question": ("question", "q", "prompt", "query"),
    "answer": ("answer", "a", "response", "reply"),
}
_PICTURE = re.compile(r"^data:image/|\.(jpe?g|png|webp|gif|bmp|tiff?|heic|avif)$", re.IGNORECASE)
_CAPTION_KEY = re.compile(r"capt|desc|title$|summary$", re.IGNORECASE)
_ID_KEY = re.compile(r"(?:\b|_)id$|I[dD]$")
# High enough to tell "captoin" from "location", and "optoins" from "opinions".
_SLIP_SIMILARITY = 0.85


@dataclass(frozen=True)
class WrittenDialog:
    """The values are not checked yet, because training and prediction have different limits."""

    fields: dict[str, Any]  # by the own names of DIALOG_KEYS
    unread_keys: list[str]  # that look as if they held part of the dialog


def written_dialog(record: dict[str, Any]) -> WrittenDialog:
    fields, others = _known_fields(record, DIALOG_KEYS)
    unread = [key for key, value in others.items() if _looks_like_dialog_data(key, value)]
    if "caption" not in fields:
        unread += [key for key, value in others.items() if value and _CAPTION_KEY.match(key)]
    if isinstance(turns := fields.get("turns"), list):
        if all(isinstance(turn, str) for turn in turns):
            fields["turns"] = split_rounds(without_system_prompt(turns))
        else:
            fields["turns"] = [text for turn in turns for text in _utterances(turn, unread)]
    return WrittenDialog(fields, list(dict.fromkeys(unread)))


def unread_keys_warning(keys: list[str]) -> str:
    return (
        f"nothing is read from the key {', '.join(f'{key!r:.40}' for key in keys[:5])}; a dialog has "
        f"{', '.join(DIALOG_KEYS)}, and a round has {' and '.join(_ROUND_KEYS)}"
    )


def _known_fields(
    record: dict[str, Any], names: dict[str, tuple[str, ...]]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the fields by their own names, and the record's other keys with their values."""
    fields, others = {}, dict(record)
    for name, spellings in names.items():
        given = [key for key in record if key.strip().lower() in spellings and record[key] is not None]
        usable = [key for key in given if key.strip().lower() == name or _has_fitting_type(name, record[key])]
        first = min((key.strip().lower() for key in usable), key=spellings.index, default=None)
        chosen = [key for key in usable if key.strip().lower() == first]
        if any(record[key] != record[chosen[0]] for key in chosen):
            raise RecordError(f"{name} is given twice, as {chosen[0]!r} and {chosen[-1]!r}; keep one")
        if chosen:
            fields[name] = record[chosen[0]]
            others = {key: others[key] for key in others if key not in given or others[key] != fields[name]}
    missing = [name for name in names if name not in fields]
    for key in others:
        for close in difflib.get_close_matches(key.strip().lower()[:40], missing, 1, _SLIP_SIMILARITY):
            if others[key] is not None:
                raise RecordError(f"unknown key {key!r:.40}; rename it to {close!r}, or remove it")
    return fields, others


def _has_fitting_type(name: str, value: Any) -> bool:
    """Another tool's name may be a user's own key for something else, as in "photo": true."""
    if name == "options":
        return isinstance(value, list) and bool(value) and all(isinstance(one, str) for one in value)
    return isinstance(value, list if name == "turns" else str | int) and not isinstance(value, bool)


def _looks_like_dialog_data(key: str, value: Any) -> bool:
    values = value if isinstance(value, list) else [value]
    has_picture = any(isinstance(one, str) and _PICTURE.search(one) for one in values)
    known = any(key.strip().lower() in spellings for spellings in DIALOG_KEYS.values())
    return bool(value) and (known or has_picture or len(values) > 1)


def _utterances(turn: Any, unread: list[str]) -> list[Any]:
    if not isinstance(turn, dict):
        return [turn]
    fields, others = _known_fields(turn, _ROUND_KEYS)
    question, answer = fields.get("question"), fields.get("answer")
    if not isinstance(question, str) or not isinstance(answer, str | None):
        raise RecordError(
            f'{json.dumps(turn):.60} is not a turn; give one dialog whose turns are strings or {{"question": '
            '"...", "answer": "..."}'
        )
    for key, value in others.items():
        if isinstance(value, list) and key.strip().lower().endswith(DIALOG_KEYS["options"]):
            raise RecordError(f'a turn has {key!r:.40}; move them to "options", beside the turns')
        # Where the answer is missing, any other text may be the answer.
        may_be_answer = answer is None and isinstance(value, str) and not _ID_KEY.search(key)
        if may_be_answer or _looks_like_dialog_data(key, value):
            unread.append(key)
    return [f"Q: {question}", *([] if answer is None else [f"A: {answer}"])]


def is_round(record: dict[str, Any]) -> bool:
    keys = {key.strip().lower() for key in record}
    return bool(keys.intersection(_ROUND_KEYS["question"])) and keys.isdisjoint(DIALOG_KEYS["turns"])
