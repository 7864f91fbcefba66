"""Putting rewritten turns back into the record that they were read from."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from viscoref.dialogs.messages import speech_at
from viscoref.dialogs.roles import Message, Place

_TOKEN = re.compile(r"\w+|\W")


def put_back(messages: Sequence[Message], texts: Sequence[str]) -> None:
    """Labels, white space and reasoning stay as they are. One string may hold several turns."""
    ends: dict[tuple[int, str | int], int] = {}
    for message, text in reversed(list(zip(messages, texts, strict=True))):
        for (holder, key), old, new in reversed(_pieces(message, text)):
            written = str(holder[key])
            start = ends[id(holder), key] = written.rfind(old, 0, ends.get((id(holder), key)))
            if new != old and start >= 0:
                holder[key] = written[:start] + new + written[start + len(old) :]


def _pieces(message: Message, text: str) -> list[tuple[Place, str, str]]:
    """Each piece of the message, as it was and as it becomes."""
    pieces = [
        (place, one) for place in message.places for one in speech_at(place, message.role) if one.strip()
    ]
    if len(pieces) < 2 or text == message.text:
        return [(place, message.text, text) for place, _ in pieces[:1]]
    old = [(number, token) for number, (_, piece) in enumerate(pieces) for token in _TOKEN.findall(piece)]
    tokens, new = _TOKEN.findall(text), [""] * len(pieces)
    for tag, start, _, first, last in SequenceMatcher(None, [one for _, one in old], tokens).get_opcodes():
        for offset, token in enumerate(tokens[first:last]):
            new[old[min(start + offset * (tag == "equal"), len(old) - 1)][0]] += token
    return [(place, piece.strip(), one.strip()) for (place, piece), one in zip(pieces, new, strict=True)]
