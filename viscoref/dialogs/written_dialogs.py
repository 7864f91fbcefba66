"""The keys of a dialog that a user wrote in JSON. Prediction, training and surveys all read them here."""

import difflib
import json
import re
from dataclasses import dataclass
from typing import Any

from viscoref.core.errors import RecordError
from viscoref.dialogs.chat_messages import TextSource, is_message, read_chat
from viscoref.dialogs.transcripts import split_rounds, without_system_prompt

# Each field's own name, and then the names that other tools give it.
DIALOG_KEYS = {
    "turns": ("turns", "dialog", "dialogue", "messages", "conversations", "conversation"),
    "caption": ("caption",),
    "picture": ("picture", "image", "photo", "img", "picture_path", "image_path", "photo_path", "image_file"),
    "options": ("options", "choices", "candidates", "answer_options"),
}
ID_KEYS = (
    "id",
    "conversation_id",
    "chat_id",
    "dialog_id",
    "dialogue_id",
    "thread_id",
    "session_id",
    "conv_id",
    "ticket_id",
)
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
    attached_pictures: list[str]  # those that its messages carry
    # A shallow copy of the user's record, with one turn an item where a round was written as one string.
    record: dict[str, Any]
    sources: list[TextSource]  # in `record`: of the caption, unless it is blank, and then of each turn

    def picture(self) -> Any:
        named = self.fields.get("picture")
        pictures = [*filter(None, [named]), *(one for one in self.attached_pictures if one != named)]
        if len(pictures) > 1:
            raise RecordError(
                f"the dialog has {len(pictures)} pictures, and the models look at one; "
                "split it, or leave the pictures out"
            )
        return pictures[0] if pictures else named


def written_dialog(record: dict[str, Any]) -> WrittenDialog:
    record = dict(record)
    keys, others = _known_keys(record, DIALOG_KEYS)
    fields = {name: record[key] for name, key in keys.items()}
    unread = [key for key, value in others.items() if _looks_like_dialog_data(key, value)]
    if "caption" not in fields:
        unread += [key for key, value in others.items() if value and _CAPTION_KEY.match(key)]
    sources = [TextSource(record, keys["caption"])] if str(fields.get("caption", "")).strip() else []
    turns, pictures = fields.get("turns"), []
    if isinstance(turns, list) and all(isinstance(turn, str) for turn in turns):
        spoken = without_system_prompt(turns)
        fields["turns"], prompt = split_rounds(spoken), turns[: len(turns) - len(spoken)]
        turns = record[keys["turns"]] = [*prompt, *fields["turns"]]
        sources += [TextSource(turns, number) for number in range(len(prompt), len(turns))]
    elif isinstance(turns, list) and any(map(_is_message_and_no_round, turns)):
        chat = read_chat(turns)
        fields["turns"], pictures = chat.turns, chat.pictures
        sources, unread = sources + chat.sources, unread + chat.unread
    elif isinstance(turns, list):
        found = [one for number in range(len(turns)) for one in _utterances(turns, number, unread)]
        fields["turns"] = [text for text, _ in found]
        sources += [source for _, source in found]
    return WrittenDialog(fields, list(dict.fromkeys(unread)), pictures, record, sources)


def plain_name(name: str) -> str:
    """The same for "Conversation ID", "conversationId" and "conversation_id"."""
    return re.sub(r"[\W_]", "", name.lower())


def dialog_id(record: Any, number: int) -> str | int:
    """The record's own id, or else its number."""
    fields = record if isinstance(record, dict) else {}
    # Sorted, so that a database's "_id" gives way to "id".
    values = {plain_name(key): fields[key] for key in sorted(fields) if fields[key] is not None}
    found = next((values[key] for key in map(plain_name, ID_KEYS) if key in values), number)
    return found if isinstance(found, str | int) else str(found)


def _is_message_and_no_round(turn: Any) -> bool:
    """A round may say who asked it, as in {"question": "...", "author": "Anna"}."""
    return is_message(turn) and all(key.strip().lower() not in _ROUND_KEYS["question"] for key in turn)


def unread_keys_warning(keys: list[str]) -> str:
    return (
        f"nothing is read from the key {', '.join(f'{key!r:.40}' for key in keys[:5])}; a dialog has "
        f"{', '.join(DIALOG_KEYS)}, and a round has {' and '.join(_ROUND_KEYS)}"
    )


def _known_keys(
    record: dict[str, Any], names: dict[str, tuple[str, ...]]
) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the record's key for each field that it has, and its other keys with their values."""
    keys, others = {}, dict(record)
    for name, spellings in names.items():
        given = [key for key in record if key.strip().lower() in spellings and record[key] is not None]
        fitting = [key for key in given if _has_fitting_type(name, record[key])]
        # A wrong value under the field's own name is kept for its error, unless it is plainly metadata.
        own = [key for key in given if key.strip().lower() == name and not isinstance(record[key], dict)]
        usable = fitting if name == "turns" and fitting else [*own, *fitting]
        first = min((key.strip().lower() for key in usable), key=spellings.index, default=None)
        chosen = [key for key in usable if key.strip().lower() == first]
        if any(record[key] != record[chosen[0]] for key in chosen):
            raise RecordError(f"{name} is given twice, as {chosen[0]!r} and {chosen[-1]!r}; keep one")
        if chosen:
            keys[name], value = chosen[0], record[chosen[0]]
            others = {key: others[key] for key in others if key not in given or others[key] != value}
    missing = [name for name in names if name not in keys]
    for key in others:
        for close in difflib.get_close_matches(key.strip().lower()[:40], missing, 1, _SLIP_SIMILARITY):
            if others[key] is not None and key.strip().lower() != close:
                raise RecordError(f"unknown key {key!r:.40}; rename it to {close!r}, or remove it")
    return keys, others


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


def _utterances(turns: list[Any], number: int, unread: list[str]) -> list[tuple[Any, TextSource]]:
    """The one or two turns that an item of the list holds."""
    if not isinstance(turn := turns[number], dict):
        return [(turn, TextSource(turns, number))]
    keys, others = _known_keys(turn, _ROUND_KEYS)
    question, answer = (turn[keys[name]] if name in keys else None for name in _ROUND_KEYS)
    if not isinstance(question, str) or not isinstance(answer, str | None):
        raise RecordError(
            f"{json.dumps(turn, default=str):.60} is not a turn; give one dialog whose turns are strings, "
            '{"question": "...", "answer": "..."} or {"role": "...", "content": "..."}'
        )
    for key, value in others.items():
        if isinstance(value, list) and key.strip().lower().endswith(DIALOG_KEYS["options"]):
            raise RecordError(f'a turn has {key!r:.40}; move them to "options", beside the turns')
        # Where the answer is missing, any other text may be the answer.
        may_be_answer = answer is None and isinstance(value, str) and not _ID_KEY.search(key)
        if may_be_answer or _looks_like_dialog_data(key, value):
            unread.append(key)
    return [(f"{name[0].upper()}: {turn[key]}", TextSource(turn, key)) for name, key in keys.items()]


def is_turn(record: dict[str, Any]) -> bool:
    """Whether the object is a round or a message, and not a whole dialog."""
    keys = {key.strip().lower() for key in record}
    is_round = not keys.isdisjoint(_ROUND_KEYS["question"])
    return (is_round or is_message(record)) and keys.isdisjoint(DIALOG_KEYS["turns"])
