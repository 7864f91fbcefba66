"""Which key of a record, or column of a table, holds what."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from viscoref.core.errors import InputError

# Each field's names, the surest first, as patterns for `plain_name`. Users name any other with --key.
NAMES = {
    "id": "conversationid chatid dialogid dialogueid threadid sessionid convid ticketid "
    "conversation chat dialog id",
    "order": "turn(id)?|(turn|message|msg|utterance)(number|no|num|index|idx|order)|index|position|seq "
    "(message|sent|created)?date "
    "(message|sent|created?|start)?(timestamp|datetime|time)(ms|utc)?|ts|(created|sent)(at|on)?(utc)?",
    "role": "role (author|sender)(type|role) event",
    "speaker": "from speaker author sender (author|sender|speaker|user)name user (author|sender)id",
    # LLaVA's "value" is late, because elsewhere it may be a rating.
    "text": "content text message utterance value parts body",
    "question": "question q prompt query input user",
    "answer": "answer a response reply output assistant",
    "turns": "turns dialog dialogue messages conversations conversation contents chatmessages events texts "
    "items data input",
    "caption": "caption",
    "picture": "picture image photo img (picture|image|photo)(path|file|url)?s?",
    "options": "options choices candidates answeroptions",
}

Fields = Mapping[str, list[str]]  # a record's keys for each field, the surest first


class Keys:
    def __init__(self, named: Mapping[str, str] | None = None) -> None:
        """`named` has the user's own key for a field, or "" if nothing is to be read for that field."""
        self.named = dict(named or {})
        if unknown := self.named.keys() - NAMES.keys():
            raise InputError(f"there is no field {min(unknown)!r} to name a key for; use {', '.join(NAMES)}")
        self._fields = lru_cache(maxsize=1024)(self._find)

    def of(self, names: Iterable[str]) -> Fields:
        """`names` is a record, or a table's header."""
        return self._fields(tuple(names))

    def _find(self, names: tuple[str, ...]) -> Fields:
        plain = {name: plain_name(name) for name in sorted(names, key=lambda one: str(one).startswith("_"))}
        taken = {plain_name(name) for name in self.named.values()}
        fields = {}
        for field, patterns in NAMES.items():
            own = self.named.get(field)
            fields[field] = [name for name in plain if own and plain[name] == plain_name(own)]
            if own != "" and not fields[field]:
                found = (name for one in patterns.split() for name in plain if re.fullmatch(one, plain[name]))
                fields[field] = [name for name in dict.fromkeys(found) if plain[name] not in taken]
        if fields["role"] and "speaker" not in self.named:  # then "user" is whose conversation it is
            fields["speaker"] = [name for name in fields["speaker"] if not plain[name].startswith("user")]
        return fields


USUAL_KEYS = Keys()


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """The same for "Conversation ID", "conversationId" and "conversation_id"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).lower())


def filled_key(record: Mapping[str, Any], keys: list[str]) -> str | None:
    """The first of the keys that has a value."""
    for key in keys:
        if record[key] is not None and record[key] != "":
            return key
    return None


def value_in(record: Mapping[str, Any], keys: list[str]) -> Any:
    return None if (key := filled_key(record, keys)) is None else record[key]


def name_them(names: Iterable[str], *fields: str) -> str:
    """The end of a message about a record or a table whose keys are unknown."""
    flags = " ".join(f"--key {field}=NAME" for field in fields)
    return f"say which of {', '.join(map(repr, filter(None, names))):.200} to read, with {flags}"
