"""Transcripts that a program wrote with a time for each message: chat exports, WebVTT and SRT."""

import html
import re
from dataclasses import replace
from itertools import groupby

from viscoref.dialogs.labels import name_label, role_label
from viscoref.dialogs.order import runs_backwards
from viscoref.dialogs.roles import ROLES, Message, role_by_wording

_CUE_TIMES = re.compile(r"[\d:]+[.,]\d+ +--> +[\d:]+")
_VOICE = re.compile(r"<v[^ >]* ([^>]+)>")
_CUE_MARKUP = re.compile(r"</?[a-z\d][^<>]*>|\{\\[^{}]*\}|\[[^\[\]]*\]|^(?:-|>>)")  # "[music]" too

_DATE = (
    r"(?:\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\.?|(?:\d\d? )?[A-Z][a-z]{2,8}(?: \d\d?)?,? \d{4}|Today|Yesterday)"
)
_CLOCK = r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?:[.,]\d+)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?(?:Z| UTC| GMT| ?[+-]\d\d:?\d\d)?"
_TIME = rf"(?P<time>(?:{_DATE}(?:,? |T| at ){_CLOCK}|(?=\d\d?:){_CLOCK}(?:, {_DATE})?))"
_NAME = r'(?P<name>[^\s:"<*][^\s:"]*(?:\s[^\s:"]+){0,4}?)'
_NAMED = [
    re.compile(rf"[\[(]?{_TIME}[\])]?(?: [-\u2013|])? {_NAME}:(?:\s+|$)"),  # 14/03/24, 18:00 - Ines:
    re.compile(rf"[\[(]?{_TIME}[\])]? <{_NAME}> "),  # [18:00] <ines>
    re.compile(rf"{_NAME},? [\[(]{_TIME}[\])](?::\s*|$)"),  # Ines (18:00):
    re.compile(rf"(?=[A-Z]){_NAME}(?:\s\s+|\t| [-\u2014] ){_TIME}$"),  # above the text
]
_UNNAMED = re.compile(rf"(?=[\[(]|{_DATE})[\[(]?{_TIME}(?:[\])]| -) ")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
# What WhatsApp writes in a person's name. On an iPhone, it puts a direction mark first.
_NOTICE = re.compile(
    r"^\u200e.*|\u200e?<(?:Media omitted|This message was edited|attached: [^<>]*)>|^\S+ \(file attached\)"
    r"|^(?:This message was deleted|You deleted this message|Missed (?:voice|video) call|null)\.?$"
)


def cues(lines: list[str]) -> list[Message]:
    """Each cue is a turn, or several if its speaker changes. A cue with no name goes on with the last one."""
    messages, speaker = list[Message](), ""
    for _, group in groupby(lines, bool):
        block = list(group)
        start = next((number + 1 for number, line in enumerate(block[:2]) if _CUE_TIMES.match(line)), None)
        for number, line in enumerate(block[start:] if start else []):
            text = html.unescape(_CUE_MARKUP.sub("", line)).strip()
            voice, label = _VOICE.search(line), name_label(text)
            if label and messages and not (speaker or label.speaker.isupper()):
                label = None  # as in "Look: it flies"
            if voice:
                speaker = voice[1]
            elif label:
                speaker, text = label.speaker, text[label.end :]
            if not number or voice or label or line.startswith(("-", ">>")):
                messages.append(_said_by(speaker, ""))
            messages[-1] = replace(messages[-1], text=f"{messages[-1].text} {text.strip()}".strip())
    said = (one for one in messages if one.text)
    return [one if one.speaker else replace(one, role=role_by_wording(one.text)) for one in said]


def stamped_chat(lines: list[str]) -> list[Message]:
    """A line with a time and no name is the service's own, and a line with neither goes on with a message."""
    bare = [line.lstrip("\u200e\u200f") for line in lines]
    stamps = [next(filter(None, (form.match(line) for form in _NAMED)), None) for line in bare]
    first = next((number for number, stamp in enumerate(stamps) if stamp), len(lines))
    chat = list(zip(bare[first:], stamps[first:], strict=True))
    typed = sum(bool(name_label(line)) for line, stamp in chat if not stamp)
    above = [label for label in map(role_label, lines[:first]) if label and label.role != "caption"]
    if above or sum(map(bool, stamps)) <= typed * (first > 0):  # then a message only quotes such lines
        return []
    said: list[tuple[re.Match[str] | None, list[str]]] = []
    for line, stamp in chat:
        if stamp or _UNNAMED.match(line):
            said.append((stamp, []))
        said[-1][1].append(_NOTICE.sub("", line[stamp.end() :] if stamp else line))
    messages = [_said_by(stamp["name"], "\n".join(texts)) for stamp, texts in said if stamp]
    if runs_backwards([stamp["time"] for stamp in stamps if stamp]):
        messages.reverse()
    return [*_caption(lines[:first]), *(one for one in messages if one.text)]


def _caption(lines: list[str]) -> list[Message]:
    """Above the chat stands its caption, or else a heading, which has a date or several lines."""
    if len(lines) == 1 and (label := role_label(lines[0])):
        return [Message(lines[0][label.end :].strip(), "caption")]
    is_caption = len(lines) == 1 and not re.search(r"(?i)\d\d|transcript|^\W*(chat|conversation)", lines[0])
    return [Message(lines[0], "caption")] if is_caption else []


def _said_by(name: str, text: str) -> Message:
    name = _DIRECTION_MARKS.sub("", name).strip("~, \u202f")
    return Message(text.strip(), ROLES.get(name.lower()) if len(name) > 1 else None, name, is_typed=True)
