"""A list of messages or rounds, as assistants' APIs, chat apps and the rows of tables have them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from viscoref.core.errors import RecordError
from viscoref.dialogs.keys import Fields, Keys, filled_key, name_them, plain_name, value_in
from viscoref.dialogs.order import in_order, runs_backwards
from viscoref.dialogs.roles import NO_SPEAKERS, ROLES, SERVICE, Message, Place, speech_in, spoken
from viscoref.dialogs.turns import PictureSource, Role

_ROLES: dict[str, Role] = ROLES | {
    **dict.fromkeys(("customer", "enduser", "visitor"), "question"),
    **dict.fromkeys(("model", "agent"), "answer"),
}
# The type of an item or a part that is no speech. Gemini has such a word as a key.
_UNSPOKEN = re.compile(
    r"(?i).*(tool|function|think|thought|reasoning|code|execution|_call|_context).*|mcp_.*|item_reference|service"
)
# Slack and Discord put their own notices in a person's name.
_NOTICE = re.compile(r"(channel|group)_(join|leave|topic|purpose|name)|(Guild|Channel|Recipient)\w+")
_PICTURE_KEYS = ("bytes", "data", "image_url", "image", "source", "inline_data", "inlineData", "url", "path")
# Ollama gives a file's content so. A path is shorter, or has a dot.
_BARE_BASE64 = re.compile(r"[A-Za-z0-9+/]{80,}={0,2}")
_TIME = re.compile(r"\d+[./-]\d+[./-]\d+,?[ T]\d+:\d\d[\w:.+ -]{0,16}")
_ID_KEY = re.compile(r"(?:\b|_)id$|I[dD]$")
_PICTURE_MARK = re.compile(r"\A(?:\s*<image>)+|<image>\s*\Z")  # LLaVA's, for where the picture goes


class MessageReader:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.unread: list[str] = []  # keys, and types of parts, that seem to hold some of the dialog

    def read(self, items: Sequence[Any], is_ordered: bool = False) -> list[Message]:
        """What is said, in order. A picture that was sent alone goes with the next turn."""
        found = [self._item(item) for item in items]
        ids = [name for item in items[:1] for name in self._keys.of(item)["id"][:1] if name.lower() != "id"]
        if ids and len({str(item[ids[0]]).strip() for item in items if item.get(ids[0])} - {""}) > 1:
            raise RecordError(f"its messages differ in {ids[0]!r}; give them as a bare list, or --key id=")
        if not is_ordered:
            found = [found[number] for number in self._order(items, found)]
        messages, waiting = list[Message](), tuple[PictureSource, ...]()
        for one in spoken([one for item in found for one in item]):
            if one.text:
                messages.append(replace(one, pictures=waiting + one.pictures) if waiting else one)
            waiting = () if one.text else waiting + one.pictures
        if waiting and messages:
            messages[-1] = replace(messages[-1], pictures=messages[-1].pictures + waiting)
        return messages

    def pictures(self, holder: Mapping[str, Any], keys: list[str]) -> tuple[PictureSource, ...]:
        """Those under the first of the keys that has any."""
        for key in keys:
            values = holder[key] if isinstance(holder[key], list) else [holder[key]]
            if pictures := tuple(filter(None, map(_picture, values))):
                return pictures
        self.unread += [key for key in keys if holder[key] and not isinstance(holder[key], str)]
        return ()

    def _order(self, items: Sequence[Any], found: list[list[Message]]) -> Sequence[int]:
        if len(items) < 2:
            return range(len(items))
        names = max((self._keys.of(item)["order"] for item in items), key=len)
        columns = [[item.get(name) for item in items] for name in names]
        columns.sort(key=lambda column: None in column or "" in column)  # one with gaps is less sure
        if any(map(any, columns)):
            if order := in_order(columns, [one[0] if one else Message("") for one in found]):
                return order
            self.unread += names
        # Times under an unknown name may be anything's, so they only show a log that runs newest first.
        times = (name for name, value in items[0].items() if _TIME.fullmatch(str(value)[:40]))
        is_backwards = any(runs_backwards([item.get(name) for item in items]) for name in times)
        return range(len(items))[:: -1 if is_backwards else 1]

    def _item(self, item: Any) -> list[Message]:
        if not isinstance(item, Mapping):
            raise RecordError(f"{item!r:.60} is not a turn; give strings alone, or messages with a role")
        fields = self._keys.of(item)
        if is_round(fields):
            return self._round(item, fields)
        kind, key = str(item.get("type") or ""), filled_key(item, fields["text"])
        if kind and _NOTICE.fullmatch(str(item.get("subtype") or kind)):
            return []
        name = _name(value_in(item, fields["speaker"]))
        # LangChain gives the role as a type, and Gemini needs none for the user.
        implied = kind if kind in _ROLES or SERVICE.fullmatch(kind) else "user" * ("parts" in item)
        label = _name(value_in(item, fields["role"])) or name or implied
        if not label and key and not _UNSPOKEN.fullmatch(kind):
            raise RecordError(f"{item!r:.60} names no speaker; {name_them(item, 'speaker')}")
        if not label or (SERVICE.fullmatch(label) and label.lower() != "system"):
            return []
        if not fields["text"]:  # then a sentence under any other key may be the text
            self.unread += [one for one, value in item.items() if isinstance(value, str) and " " in value]
        self.unread += ["attachments"] * bool(item.get("attachments"))
        speaker = label if label.lower() == "system" else name or label
        role = _ROLES.get(plain_name(label)) or _ROLES.get(plain_name(name))
        pictures = self.pictures(item, fields["picture"])
        return [self._message(item, key, role, "" if speaker.lower() in NO_SPEAKERS else speaker, pictures)]

    def _round(self, item: Mapping[str, Any], fields: Fields) -> list[Message]:
        question, answer = filled_key(item, fields["question"]), filled_key(item, fields["answer"])
        if any(isinstance(item[key], list) for key in fields["options"]):
            raise RecordError('a turn has options; move them to "options", beside the turns')
        if not fields["answer"]:  # then any other text may be the answer
            texts = (key for key, value in item.items() if isinstance(value, str) and not _ID_KEY.search(key))
            self.unread += [key for key in texts if not any(key in keys for keys in fields.values())]
        asked = self._message(item, question, "question", "", self.pictures(item, fields["picture"]))
        return [asked, self._message(item, answer, "answer", "", ())]

    def _message(
        self, item: Any, key: str | None, role: Role | None, speaker: str, pictures: tuple[PictureSource, ...]
    ) -> Message:
        found, text = list(pictures), ""
        places = [] if key is None else self._places(item, key, found)
        for place in places:
            part = "".join(speech_at(place, role))
            # Telegram cuts a text where its style changes, and Anthropic where a citation starts.
            goes_on = key == "text" or text[-1:].isspace() or re.match(r"[\s.,;:!?)]|$", part)
            text += part if goes_on else f"\n{part}"
        return Message(text.strip(), role, speaker, tuple(found), tuple(places))

    def _places(self, holder: Any, key: str | int, pictures: list[PictureSource]) -> list[Place]:
        """Where the texts of a content are. Its pictures are added to `pictures`."""
        content = holder[key]
        if isinstance(content, list):
            return [place for at in range(len(content)) for place in self._places(content, at, pictures)]
        if not isinstance(content, Mapping):
            if isinstance(content, bytes):
                raise RecordError(f"{key} holds bytes; save it as strings")
            return [] if content is None else [(holder, key)]
        given = [name for name, value in content.items() if value]
        kind = str(content.get("type") or content.get("content_type") or next(iter(given), "text"))
        if content.get("thought") or (_UNSPOKEN.fullmatch(kind) and "text" not in given):
            return []
        if inner := next((name for name in ("text", "parts", "content", "value") if name in given), None):
            return [] if "reasoning" in kind or "think" in kind else self._places(content, inner, pictures)
        if ("image" in kind or "inline" in kind) and (picture := _picture(content)):
            pictures.append(picture)
        elif given not in ([], ["type"]) or not ("text" in kind or kind == "image"):
            self.unread.append(kind)
        return []


def is_round(fields: Fields) -> bool:
    """A round may say who asked it, but a message's "user" or "input" is no question."""
    if fields["text"] and (fields["role"] or fields["speaker"]):
        return False
    return bool(fields["question"]) and (bool(fields["answer"]) or fields["question"] != fields["speaker"])


def is_turn(fields: Fields) -> bool:
    return is_round(fields) or bool(fields["text"] and (fields["role"] or fields["speaker"]))


def speech_at(place: Place, role: Role | None) -> list[str]:
    holder, key = place
    text = str(holder[key])
    return speech_in(_PICTURE_MARK.sub("", text) if "<image>" in text else text, role)


def _name(value: Any) -> str:
    if isinstance(value, Mapping):
        value = next(filter(None, map(value.get, ("role", "nickname", "name", "username", "id"))), None)
    return str(value).strip() if isinstance(value, str | int) else ""


def _picture(value: Any) -> PictureSource | None:
    if isinstance(value, Mapping):
        if not str(value.get("mime_type") or value.get("mimeType") or "image").startswith("image"):
            return None
        key = next((key for key in _PICTURE_KEYS if value.get(key)), None)
        if key == "data" and isinstance(value[key], str):
            return f"data:;base64,{value[key]}"
        return _picture(value[key]) if key else None
    if isinstance(value, str | int) and not isinstance(value, bool):
        name = str(value).strip()
        if name.startswith("(File "):  # Telegram's note that the export has no pictures
            return None
        return f"data:;base64,{name}" if _BARE_BASE64.fullmatch(name) else name
    return value if isinstance(value, PictureSource) else None
