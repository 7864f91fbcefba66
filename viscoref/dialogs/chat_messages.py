"""Chats whose turns are messages with roles, as assistants' APIs and LLaVA's files write them."""

import json
import re
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any, NamedTuple

from viscoref.core.errors import RecordError

ROLE_KEYS = ("role", "from", "speaker", "author", "sender")
# LLaVA's "value" is last, because elsewhere it may be a rating.
TEXT_KEYS = ("content", "text", "message", "utterance", "value")

_LABELS = {
    "caption": "Caption",
    **dict.fromkeys(("user", "human", "customer", "question", "q"), "Q"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "ai", "bot", "model", "agent", "answer", "a"), "A"),
}
_NO_SPEAKER = re.compile(r"system|developer|observation|ipython|(?:tool|function)s?(?:[_ .-].*|call|result)?")
_UNSPOKEN_PART = re.compile(r".*(?:tool|function|thinking|reasoning).*|.*_call")
_PICTURE_KEYS = ("image_url", "image", "url", "path", "source")
_ATTACHMENT_KEY = re.compile(r"(?:image|picture|photo)(?:_?(?:url|path|file))?s?|attachments?", re.IGNORECASE)
# Ollama gives a file's content so. A path is shorter, or has a dot.
_BARE_BASE64 = re.compile(r"[A-Za-z0-9+/]{80,}={0,2}")
# LLaVA's mark for where the picture goes.
_PICTURE_MARK = re.compile(r"\A<image>|<image>\Z")


class TextSource(NamedTuple):
    """Where a turn's text is in the user's record: `holder[key]`."""

    holder: Any
    key: str | int


@dataclass
class Chat:
    turns: list[str] = field(default_factory=list)  # each with a label
    sources: list[TextSource] = field(default_factory=list)  # one for each turn
    pictures: list[str] = field(default_factory=list)  # paths or URIs
    unread: list[str] = field(default_factory=list)  # the types of other parts, such as "input_audio"


def is_message(turn: Any) -> bool:
    return isinstance(turn, dict) and _first_key(turn, ROLE_KEYS) is not None


def read_chat(messages: list[Any]) -> Chat:
    """Each text part is a turn. What the system, tools or the assistant's reasoning say is left out."""
    chat, speakers, texts = Chat(), [], []
    for message in filterfalse(_is_unspoken, messages):
        speaker = _speaker(message)
        _add_attachments(message, chat)
        for source in _text_sources(message, chat):
            if text := _PICTURE_MARK.sub("", source.holder[source.key].strip()).strip():
                speakers.append(speaker)
                texts.append(text)
                chat.sources.append(source)
    labels = _labels(speakers)
    chat.turns = [f"{labels[speaker]}: {text}" for speaker, text in zip(speakers, texts, strict=True)]
    chat.pictures = list(dict.fromkeys(chat.pictures))
    return chat


def _first_key(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    keys = {key.strip().lower(): key for key, value in record.items() if value is not None}
    given = [keys[name] for name in names if name in keys]
    return min(given, key=lambda key: record[key] == "", default=None)


def _is_unspoken(message: Any) -> bool:
    """Some APIs give a tool's call, or the reasoning, a type and no role."""
    kind = message.get("type") if isinstance(message, dict) and not is_message(message) else None
    return bool(_UNSPOKEN_PART.fullmatch(str(kind)) or _NO_SPEAKER.fullmatch(_speaker(message)))


def _add_attachments(message: dict[str, Any], chat: Chat) -> None:
    """Pictures that stand beside the message's text, and not among its parts."""
    for key, value in message.items():
        if _ATTACHMENT_KEY.fullmatch(key.strip()):
            for one in filter(None, value if isinstance(value, list) else [value]):
                if isinstance(one, str) and not key.strip().lower().startswith("attach"):
                    chat.pictures.append(f"data:;base64,{one}" if _BARE_BASE64.fullmatch(one) else one)
                else:
                    chat.unread.append(key)


def _speaker(message: Any) -> str:
    role = message[_first_key(message, ROLE_KEYS)] if is_message(message) else None
    if not isinstance(role, str | int) or not str(role).strip():
        raise RecordError(
            f'{json.dumps(message, default=str):.60} names no speaker; give it a "role", such as "user"'
        )
    return str(role).strip().lower()


def _text_sources(message: dict[str, Any], chat: Chat) -> list[TextSource]:
    """Also add the message's pictures and unread parts to `chat`."""
    key = _first_key(message, TEXT_KEYS)
    if key is None:
        # An assistant that only calls a tool has a content of null, or none.
        if not any(name.lower() in TEXT_KEYS or _UNSPOKEN_PART.fullmatch(name) for name in message):
            raise RecordError(f'{json.dumps(message, default=str):.60} has no text; put it under "content"')
        return []
    if isinstance(message[key], str):
        return [TextSource(message, key)]
    if not isinstance(parts := message[key], list):
        raise RecordError(f"a message's {key} is {parts!r:.40}; give text, or a list of parts")
    sources = []
    for number, part in enumerate(parts):
        kind = str(part.get("type")) if isinstance(part, dict) else type(part).__name__
        if isinstance(part, str):
            sources.append(TextSource(parts, number))
        elif _UNSPOKEN_PART.fullmatch(kind):
            continue
        elif isinstance(part, dict) and isinstance(part.get("text"), str):
            sources.append(TextSource(part, "text"))
        elif "image" in kind and (picture := _picture(part)):
            chat.pictures.append(picture)
        elif kind != "image" or _first_key(part, _PICTURE_KEYS):  # a bare "image" only marks a place
            chat.unread.append(kind)
    return sources


def _picture(part: dict[str, Any]) -> str | None:
    key = _first_key(part, _PICTURE_KEYS)
    value = part[key] if key else None
    if isinstance(value, dict):
        value = f"data:;base64,{value['data']}" if value.get("data") else value.get("url")
    return value if isinstance(value, str) else None


def _labels(speakers: list[str]) -> dict[str, str]:
    """Speakers with names of their own get numbers, and their wording then decides who asks."""
    spoken = [speaker for speaker in dict.fromkeys(speakers) if speaker != "caption"]
    if all(speaker in _LABELS for speaker in spoken):
        return _LABELS
    numbered = {speaker: f"Speaker {number}" for number, speaker in enumerate(spoken, 1)}
    known = [speaker for speaker in spoken if speaker in _LABELS]
    if len(spoken) == 2 and known:  # then the other one has the other role
        other = "A" if _LABELS[known[0]] == "Q" else "Q"
        return dict.fromkeys(spoken, other) | _LABELS
    return _LABELS | (numbered if len(spoken) > 1 else {spoken[0]: "Q"})
