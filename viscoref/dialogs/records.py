"""One dialog's record in a file or a request: its id, caption, turns, picture and options."""

import difflib
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from viscoref.core.errors import InputError, RecordError
from viscoref.dialogs.keys import USUAL_KEYS, Fields, Keys, filled_key, name_them, plain_name, value_in
from viscoref.dialogs.labels import role_label
from viscoref.dialogs.messages import MessageReader
from viscoref.dialogs.roles import Message, Place
from viscoref.dialogs.transcripts import read_typed

_FIELDS = ("turns", "caption", "picture", "options")
_NO_DIALOG = ("participants", "tools", "tags", "system")  # lists that exports have beside the turns
_PICTURE_NAME = re.compile(r"^data:image/|\.(jpe?g|png|webp|gif|bmp|tiff?|heic|avif)$", re.IGNORECASE)
_CAPTION_KEY = re.compile(r"capt|desc|summary$", re.IGNORECASE)
# High enough to tell "captoin" from "location", and "optoins" from "opinions".
_SLIP_SIMILARITY = 0.85


class Contents(NamedTuple):
    messages: list[Message]  # the caption first, and the dialog's own picture with the first
    options: Any = None
    unread: Sequence[str] = ()  # keys that seem to hold some of the dialog


def contents_of(record: Any, keys: Keys) -> Contents:
    """`record` is a dialog's object or its list of turns, or what a log gave in their place."""
    if isinstance(record, InputError):
        raise record
    if isinstance(record, Contents):
        return record
    try:
        return _contents(record if isinstance(record, dict) else {"turns": record}, keys)
    except RecursionError as error:
        raise RecordError("it is nested too deeply; check that it is a dialog") from error


def _contents(record: dict[str, Any], keys: Keys) -> Contents:
    fields, reader, key = keys.of(record), MessageReader(keys), turns_key(record, keys)
    _check_spelling(record, fields)
    # OpenAI's Responses keep the reply apart.
    lists = [key, "output"] if key == "input" and isinstance(record.get("output"), list) else [key]
    if tree := _tree(record):
        return Contents(reader.read(_shown_branch(*tree), is_ordered=True), None, reader.unread)
    if key is None:
        raise RecordError(
            f"there is no list of turns; {name_them(record, 'turns')} or, if this is one message, "
            "--key speaker=NAME --key text=NAME"
        )
    if all(type(turn) in (str, int, float) for turn in record[key]):
        turns = enumerate(record[key])
        messages = read_typed([Message(str(turn), places=((record[key], at),)) for at, turn in turns])
    else:
        messages = reader.read([item for name in lists for item in record[str(name)]])
    if not messages and reader.unread:
        raise RecordError(f"the dialog has no text; {name_them(dict.fromkeys(reader.unread), 'text')}")
    if name := filled_key(record, fields["caption"]):
        if not isinstance(record[name], str | int | float):
            raise RecordError(f"caption is {record[name]!r:.40}, which is not text; give a string")
        messages[:0] = caption_message(str(record[name]), ((record, name),))
    if (pictures := reader.pictures(record, fields["picture"])) and messages:
        messages[0] = replace(messages[0], pictures=pictures + messages[0].pictures)
    options = [name for name in fields["options"] if _are_options(name, record[name])][:1]
    used = {*lists, *options, *fields["caption"], filled_key(record, fields["picture"]), *_NO_DIALOG}
    unread = [name for name in record if name not in used and _seems_dialog_data(name, record[name], fields)]
    return Contents(messages, value_in(record, options), reader.unread + unread)


def turns_key(record: Any, keys: Keys) -> str | None:
    names = keys.of(record)["turns"] if isinstance(record, dict) else []
    return next((name for name in names if isinstance(record[name], list)), None)


def is_dialog(record: Any, keys: Keys) -> bool:
    return turns_key(record, keys) is not None or _tree(record) is not None


def dialog_id(record: Any, number: int, keys: Keys = USUAL_KEYS) -> str | int:
    """The record's own id, or else its number."""
    names = keys.of(record)["id"] if isinstance(record, dict) else []
    # Beside a whole dialog, "id" can't be a message's number.
    own_first = sorted(names, key=lambda name: name.lower() != "id")
    found = value_in(record, [name for name in own_first if not isinstance(record[name], list)])
    return number if found is None else found if isinstance(found, str | int) else str(found)


def caption_message(text: str | None, places: tuple[Place, ...] = ()) -> list[Message]:
    if not (text and text.strip()):
        return []
    label = role_label(text)
    return [
        Message(
            text[label.end :].strip() if label and label.role == "caption" else text, "caption", places=places
        )
    ]


def unread_keys_warning(names: Sequence[str]) -> str:
    listed = ", ".join(f"{name!r:.40}" for name in list(dict.fromkeys(names))[:5])
    return f"nothing is read from the key {listed}; if it holds part of the dialog, name it with --key"


def warn_of_unread(names: Sequence[str], path: Path | None) -> None:
    if names:
        warnings.warn((f"{path}: " if path else "") + unread_keys_warning(names), stacklevel=4)


def _tree(record: Any) -> tuple[dict[str, Any], Any] | None:
    """ChatGPT and Open WebUI keep every edit and retry. Return all their nodes, and the last one shown."""
    match record:
        case {"mapping": dict(nodes)}:
            return nodes, record.get("current_node") or next(reversed(nodes), None)
        case {"chat": {"history": {"messages": dict(nodes), "currentId": last}}}:
            return nodes, last
    return None


def _shown_branch(nodes: dict[str, Any], at: Any) -> list[Any]:
    branch = {}
    while isinstance(at, str) and at not in branch and isinstance(node := nodes.get(at), dict):
        branch[at], at = node.get("message", node), node.get("parent") or node.get("parentId")
    return [one for one in reversed(branch.values()) if _is_shown(one)]


def _is_shown(message: Any) -> bool:
    match message:
        case None | {"metadata": {"is_visually_hidden_from_conversation": True}}:
            return False
        case {"recipient": str(recipient)}:
            return recipient == "all"  # any other is a tool
    return True


def _check_spelling(record: Mapping[str, Any], fields: Fields) -> None:
    for field in _FIELDS:
        given = [name for name in fields[field] if record[name] is not None]
        for name in given[1:]:
            if plain_name(name) == plain_name(given[0]) and record[name] != record[given[0]]:
                raise RecordError(f"{field} is given twice, as {given[0]!r} and {name!r}; keep one")
    for name in record:
        if (meant := _misspelt(name)) and not fields[meant] and record[name] is not None:
            raise RecordError(f"unknown key {name!r:.40}; rename it to {meant!r}, or remove it")


@lru_cache(maxsize=1024)
def _misspelt(name: str) -> str | None:
    close = difflib.get_close_matches(plain_name(name)[:40], _FIELDS, 1, _SLIP_SIMILARITY)
    return close[0] if close and close[0] != plain_name(name) else None


def _are_options(name: str, value: Any) -> bool:
    """Another tool's name may be a user's own key for something else, as in "candidates": 3."""
    if plain_name(name) == "options":
        return not isinstance(value, dict | None)
    return isinstance(value, list) and bool(value) and all(isinstance(one, str) for one in value)


def _seems_dialog_data(name: str, value: Any, fields: Fields) -> bool:
    values = value if isinstance(value, list) else [value]
    has_picture = any(isinstance(one, str) and _PICTURE_NAME.search(one) for one in values)
    is_caption = not fields["caption"] and _CAPTION_KEY.match(name)
    is_known = any(name in fields[field] for field in ("picture", "options", "answer"))
    return bool(value and (has_picture or is_caption or is_known or len(values) > 1))
