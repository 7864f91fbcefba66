"""Cutting typed text into messages, where a turn has several lines or a line has several turns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from viscoref.dialogs.labels import LIST_NUMBER, labelled, name_label, role_label
from viscoref.dialogs.roles import (
    SERVICE,
    THOUGHTS,
    Message,
    opens_like_question,
    opens_like_reply,
    reads_as_question,
    speech_in,
    spoken,
)
from viscoref.dialogs.timed_text import cues, stamped_chat
from viscoref.dialogs.turns import MAX_TURN_CHARACTERS

_MARKS = re.compile(r"\ufeff|\x1b\[[\d;]*m")  # of byte order, and a terminal's colours
_HEADING = re.compile(
    r"""(?ix) [-=_*]{3,} | \#+\ .* | \W*(?:\w+\ ){0,2}transcript\b[^?]*
    | \W*(?:chat|conversation)\ (?:log|history|export|started|with|id)\b[^?]*
    | (?:date|time|started|ended|exported|duration|subject|participants|channel|ticket|session)
      \b[^:#]{0,12}[:#].*"""
)
_NOTICE = re.compile(r"(?i)(?:(?!: ).){1,60} (?:joined|left) the (?:chat|conversation)\W*|\W*chat ended\b.*")
_WORD_BEFORE_COLON = re.compile(r"(?<=\s)(?:\*\*)?[A-Za-z]{1,9} ?\d{0,4} ?(?:\*\*)?[:\uff1a]")
_NAME_AFTER_QUESTION = re.compile(r"(?<=\?)\s+(?=[A-Z]\w{0,30}: )")
_STATEMENT = re.compile(r"(?:i|he|she|it|they|there|and|but)\b.*|.*[.!]", re.IGNORECASE)


def read_transcript(text: str) -> list[Message]:
    text = THOUGHTS.sub("", _MARKS.sub("", text))
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.strip())]
    lines = [line for line in lines if not _NOTICE.fullmatch(line)]
    if timed := cues(lines) or stamped_chat([line for line in lines if line]):
        return spoken(timed)
    typed = [Message(line) for line in lines if line]
    body = typed[_heading_length(lines) :]
    if not any(one.side for one in labelled(body)):
        body = typed  # where nobody is named, the first line is the caption, whatever it says
    return _speech(_joined(labelled(_split_at_labels(body))))


def read_typed(lines: Sequence[Message]) -> list[Message]:
    """For the strings of a list, where none continues the one before it."""
    return _speech(labelled(_split_at_labels(lines)))


def holds_rounds(lines: Sequence[Message]) -> bool:
    return len(_split_at_question_marks(labelled(_split_at_labels(lines)))) > len(lines)


def _heading_length(lines: list[str]) -> int:
    """In lines that aren't blank. A paragraph at the top is a heading up to its last line of that kind."""
    top = list(takewhile(bool, lines))
    is_apart = 0 < len(top) < len(lines) and not any(map(role_label, top)) and not name_label(top[0])
    ends = [number for number, line in enumerate(top, 1) if is_apart and _HEADING.fullmatch(line)]
    return max([*ends, len(list(takewhile(_HEADING.fullmatch, filter(None, lines))))])


def _speech(messages: Sequence[Message]) -> list[Message]:
    said = [replace(one, text="".join(speech_in(one.text, one.role))) for one in spoken(messages)]
    return _split_at_question_marks(said)


def _split_at_labels(lines: Sequence[Message]) -> list[Message]:
    """Split "Q: Is he old? A: Yes" and "Anna: Is he old? Bo: Yes"."""
    return [
        Message(text, places=line.places)
        for line, following in pairwise([*lines, Message("")])
        for part in _split_at_roles(line.text, following.text)
        for text in _split_at_name(part)
    ]


def _split_at_roles(text: str, following: str) -> list[str]:
    # In "Q: Which is it, A: red or B: blue?", the "A:" names a choice.
    if not (first := role_label(text)) or re.search(r"\sA: .*\sB: ", text):
        return [text]
    starts, roles = [0], [first.role]
    for word in _WORD_BEFORE_COLON.finditer(text, first.end):
        inner = role_label(text[word.start() : word.end() + 2])
        if inner and word[0].islower() == text[: first.end].islower():
            starts.append(word.start())
            roles.append(inner.role)
    # Nor is it a label if the answer comes on the next line.
    next_roles = [label.role] if (label := role_label(following)) else []
    if len(starts) == 1 or "caption" in roles[1:] or any(a == b for a, b in pairwise(roles + next_roles)):
        return [text]
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]


def _split_at_name(text: str) -> list[str]:
    parts = _NAME_AFTER_QUESTION.split(text, maxsplit=1)
    first, second = name_label(parts[0]), name_label(parts[-1])
    is_round = first and second and first.speaker != second.speaker and not role_label(parts[-1])
    return (
        parts if is_round and first and first.speaker.lower() not in ("q", "question", "caption") else [text]
    )


def _split_at_question_marks(lines: list[Message]) -> list[Message]:
    """Split lines like "Is he old? Yes", if the whole dialog is written in that way."""
    rounds = list(map(_question_and_answer, lines))
    answers = [found[1].text for found in rounds if found]
    if not answers or (len(answers) == 1 and not opens_like_reply(answers[0])):
        return lines
    if not rounds[-1] and reads_as_question(lines[-1].text):
        rounds[-1] = [replace(lines[-1], role="question")]
    if not all(rounds[1:]):
        return lines
    return [part for line, found in zip(lines, rounds, strict=True) for part in found or [line]]


def _question_and_answer(line: Message) -> list[Message]:
    text = line.text[number.end() :] if (number := LIST_NUMBER.match(line.text)) else line.text
    question, _, answer = text.strip().replace("?\t", "? ").rpartition("? ")
    if (
        line.side not in ("", "question")
        or line.role == "caption"
        or answer.endswith("?")
        or not opens_like_question(question)
    ):
        return []
    return [
        replace(line, text=f"{question}?", role="question"),
        replace(line, text=answer.strip(), role="answer"),
    ]


def _joined(lines: list[Message]) -> list[Message]:
    """Add each line that has no label to the turn above it, where it belongs to that turn."""
    starts = [number for number, line in enumerate(lines) if line.role or line.speaker]
    said = [line for line in lines if line.side and not SERVICE.fullmatch(line.speaker)]
    is_chat = len({line.side for line in said}) > 1 and any(line.speaker for line in said)
    has_both_sides = is_chat or {"question", "answer"} <= {line.role for line in said}
    joined = lines[: starts[0]] if starts else lines
    for start, end in pairwise([*starts, len(lines)]):
        line, rest = lines[start], [one.text for one in lines[start + 1 : end]]
        if (is_chat and line.side) or SERVICE.fullmatch(line.speaker):
            own = len(rest)
        else:
            own = _lines_that_continue(line, rest, lines[end : end + 1]) if has_both_sides else 0
            is_blank_caption = line.role == "caption" and any(map(reads_as_question, rest[:1]))
            own = max(own, not line.text and not is_blank_caption)  # a label on a line of its own
        joined.append(line)
        for text in rest[:own]:
            if len(joined[-1].text) + len(text) >= MAX_TURN_CHARACTERS:
                joined.append(replace(line, text=""))
            joined[-1] = replace(line, text=f"{joined[-1].text}\n{text}".lstrip())
        joined += lines[start + 1 + own : end]
    return joined


def _lines_that_continue(line: Message, rest: list[str], following: list[Message]) -> int:
    """With "Q:" and "A:", people may label only some turns, so a line without a label can be a new turn."""
    answer_follows = any(one.role == "answer" for one in following)
    if line.role == "question":
        return len(rest) if answer_follows and not any(map(opens_like_reply, rest)) else 0
    own = next((number for number, text in enumerate(rest) if reads_as_question(text)), len(rest))
    if line.role == "answer" and rest and own == len(rest):
        # Then the last line is a question, however it is worded.
        return own - (answer_follows or not (following or _STATEMENT.fullmatch(rest[-1])))
    return own
