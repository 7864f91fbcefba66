"""The labels that people type before a turn, such as "Q:", "Assistant:", a name, a time or a number."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from viscoref.dialogs.roles import NO_SPEAKERS, ROLES, SERVICE, Message, opens_like_reply
from viscoref.dialogs.turns import Role

LIST_NUMBER = re.compile(r"\s*\(?(\d{1,4})[.):]\s+(?=\S)")

_CAPTION_NAMES = ("description", "photo", "picture", "image", "scene", "title")
_OPENING = r"\s*(?:\[\d[\d :./,TZapmAPM-]{3,25}\] ?|\d{1,4}[.)] )?(?P<bold>\*\*)?"
# A colon, which Markdown's bold may end before or after.
_COLON = r"(?(bold)(?:\*\*:|:\*\*)|[:\uff1a])"
# "A 10:30 train" has no label, but "A2:3" has, because nothing parts its letter from its number.
_ROLE_LABEL = re.compile(
    rf"{_OPENING}(?![aA] \d+:\d)(?ai:(?P<name>{'|'.join(ROLES)}|(?:you|chatgpt)(?= said))(?: said)?)"
    rf" ?\d{{0,4}}\s?{_COLON}"
)
_NAME_LABEL = re.compile(
    rf"{_OPENING}(?P<name>[^\W\d][\w.'-]{{0,30}}(?: [\w.'-]{{1,30}}){{0,2}}) ?{_COLON}(?=\s|$)"
)


class Label(NamedTuple):
    role: Role | None  # None for a name
    speaker: str
    end: int


def role_label(text: str) -> Label | None:
    if not (found := _ROLE_LABEL.match(text)):
        return None
    name = found["name"]
    return Label(
        ROLES.get(name.lower(), "question"), "" if name.lower() in NO_SPEAKERS else name, found.end()
    )


def name_label(text: str) -> Label | None:
    if not (found := _NAME_LABEL.match(text)) or opens_like_reply(name := found["name"]):
        return None
    # "Anna Smith:" and "Speaker 2:" are names, but "it says:" is not.
    is_name = SERVICE.fullmatch(name) or not any(word[0].islower() for word in name.split()[1:])
    return Label(None, name, found.end()) if is_name else None


def labelled(lines: Sequence[Message]) -> list[Message]:
    """Move each line's label out of its text, and into its role and its speaker."""
    labels = _labels([line.text for line in lines])
    found = [
        Message(line.text[label.end :].strip(), *label[:2], places=line.places, is_typed=True)
        if label
        else line
        for line, label in zip(lines, labels, strict=True)
    ]
    return found if any(one.side for one in found) else _without_numbers(found)


def _labels(texts: Sequence[str]) -> list[Label | None]:
    """A word before a colon counts only if the whole dialog is labelled with names."""
    roles, names = list(map(role_label, texts)), list(map(name_label, texts))
    if texts and names[0] and names[0].speaker.lower() in _CAPTION_NAMES:
        roles[0] = Label("caption", "", names[0].end)
    pairs = list(zip(roles, names, strict=True))
    said = [(role, name) for role, name in pairs if role and role.role != "caption"]
    as_names = {name.speaker.lower() if name else "" for _, name in said}
    only_names = [role if role and role.role == "caption" else name for role, name in pairs]
    if len({role.speaker.lower() for role, _ in said}) == 1 and said[0][0].speaker and len(as_names) == 2:
        return only_names  # "User 1:" and "User 2:"
    has_letters = as_names == {"a"} and any(name and name.speaker.lower() == "b" for name in names)
    if _are_speakers(mixed := only_names if has_letters else [role or name for role, name in pairs]):
        return mixed
    return [
        role or (name if said and name and SERVICE.fullmatch(name.speaker) else None) for role, name in pairs
    ]


def _are_speakers(labels: Sequence[Label | None]) -> bool:
    said = [label for label in labels if not (label and label.role == "caption")]
    said = said if any(said[:1]) else said[1:]  # the first line may be a caption without its label
    found = [label for label in said if label]
    speakers = {label.speaker.lower() for label in found}
    # Beside "Q:" and "A:", or where both sides have a role already, "Note:" is part of the text.
    if "" in speakers or {"question", "answer"} <= {label.role for label in found}:
        return False
    return len(speakers) > 1 and bool(said[0]) and (len(found) == len(said) or len(speakers) < len(found))


def _without_numbers(lines: list[Message]) -> list[Message]:
    """Remove the numbers of a numbered list, but not the "2." of one answer such as "2. Maybe three"."""
    found = [None if line.role else LIST_NUMBER.match(line.text) for line in lines]
    numbers = [int(one[1]) for one in found if one]
    if not any(found[:2]) or numbers[0] > 1 or (len(numbers) == 1 and not found[0]):
        return lines
    if not all(found[1:]) and any(later - earlier != 1 for earlier, later in pairwise(numbers)):
        return lines
    return [
        replace(line, text=line.text[one.end() :]) if one else line
        for one, line in zip(found, lines, strict=True)
    ]
