"""Cutting typed text into turns, where a turn has several lines or a line has several turns."""

import re
from collections.abc import Sequence
from itertools import pairwise

from viscoref.dialogs.labels import (
    Label,
    find_labels,
    name_label,
    opens_like_question,
    opens_like_reply,
    reads_as_question,
    role_label,
    without_list_number,
)

MAX_TURN_CHARACTERS = 20_000

_SYSTEM_LABEL = re.compile(r"(?:\*\*)?system(?:\*\*)?:", re.IGNORECASE)
_WORD_BEFORE_COLON = re.compile(r"(?<=\s)(?:\*\*)?[A-Za-z]{1,9} ?\d{0,4} ?(?:\*\*)?[:\uff1a]")
_NAME_AFTER_QUESTION = re.compile(r"(?<=\?)\s+(?=[A-Z]\w{0,30}: )")
_STATEMENT = re.compile(r"(?:i|he|she|it|they|there|and|but)\b.*|.*[.!]", re.IGNORECASE)


def transcript_turns(text: str) -> list[str]:
    """Return the turns of a text file, each still with its label."""
    lines = [line.strip() for line in re.split(r"[\r\n]", text) if line.strip()]
    return split_rounds(_joined(split_rounds(without_system_prompt(lines))))


def split_rounds(texts: Sequence[str]) -> list[str]:
    """Make two turns of each one that holds both a question and its answer."""
    turns: list[str] = []
    for text, following in pairwise([*texts, ""]):
        turns += [
            part for one in _split_at_labels(text, role_label(following)) for part in _split_at_name(one)
        ]
    return _split_at_question_marks(turns)


def without_system_prompt(lines: list[str]) -> list[str]:
    """An opening "System:" is a chat's instruction only if other labels follow."""
    if not (lines and _SYSTEM_LABEL.match(lines[0])):
        return lines
    if first := next((number for number, line in enumerate(lines) if role_label(line)), 0):
        return lines[first:]
    named = {number: label.speaker for number, label in enumerate(find_labels(lines[1:]), 1) if label}
    # Beside one other name, or if it speaks again, "System" is a speaker.
    is_prompt = len(set(named.values())) > 1 and not any(map(_SYSTEM_LABEL.match, lines[1:]))
    return lines[min(named) :] if is_prompt else lines


def _split_at_name(text: str) -> list[str]:
    """Split "Anna: Is he old? Bo: Yes"."""
    parts = _NAME_AFTER_QUESTION.split(text, maxsplit=1)
    first, second = name_label(parts[0]), name_label(parts[-1])
    is_round = first and second and first.speaker != second.speaker and not role_label(parts[-1])
    return parts if is_round and first and first.speaker not in ("q", "question", "caption") else [text]


def _split_at_labels(text: str, next_label: Label | None) -> list[str]:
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
    following = [next_label.role] if next_label else []
    in_turn = all(one != other for one, other in pairwise(roles + following))
    if len(starts) == 1 or not in_turn or "caption" in roles[1:]:
        return [text]
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]


def _split_at_question_marks(turns: list[str]) -> list[str]:
    """Split lines like "Is he old? Yes", if the whole dialog is written in that way."""
    rounds = [_question_and_answer(turn) for turn in turns]
    answers = [found[1] for found in rounds if found]
    if not answers or (len(answers) == 1 and not opens_like_reply(answers[0])):
        return turns
    caption = 0 if rounds[0] else 1
    open_question = 0 if rounds[-1] or not reads_as_question(_after_label(turns[-1])) else 1
    if not all(rounds[caption : len(rounds) - open_question]):
        return turns
    if open_question:
        turns = [*turns[:-1], f"Q: {_after_label(turns[-1])}"]
    return [
        part
        for turn, found in zip(turns, rounds, strict=True)
        for part in ([f"Q: {found[0]}", f"A: {found[1]}"] if found else [turn])
    ]


def _question_and_answer(turn: str) -> tuple[str, str] | None:
    label = role_label(turn)
    if label and label.speaker not in ("q", "question"):
        return None
    question, mark, answer = _after_label(turn).replace("?\t", "? ").rpartition("? ")
    is_round = mark and answer.strip() and not answer.endswith("?") and opens_like_question(question)
    return (f"{question}?", answer.strip()) if is_round else None


def _after_label(turn: str) -> str:
    label = role_label(turn)
    return (turn[label.end :] if label else without_list_number(turn)).strip()


def _joined(lines: list[str]) -> list[str]:
    """Add each line that has no label to the turn above it, where it belongs to that turn."""
    labels = find_labels(lines)
    starts = [number for number, label in enumerate(labels) if label]
    found = [label for label in labels if label and label.role != "caption"]
    is_chat = len({label.speaker for label in found}) > 1 and not all(one.names_a_part for one in found)
    both_sides = {"question", "answer"} <= {label.role for label in found}
    turns = lines[: starts[0]] if starts else lines
    for start, end in pairwise([*starts, len(lines)]):
        label, next_label = labels[start], labels[end] if end < len(lines) else None
        assert label
        prefix, rest = lines[start][: label.end], lines[start + 1 : end]
        if is_chat and label.role != "caption":
            own = len(rest)
        else:
            own = _lines_that_continue(label, rest, next_label) if both_sides or is_chat else 0
            is_blank_caption = label.role == "caption" and any(map(reads_as_question, rest[:1]))
            own = max(own, lines[start] == prefix and not is_blank_caption)  # a label on a line of its own
        first = lines[start][label.end :].strip()
        parts = _within_limit([first, *rest[:own]] if first else rest[:own])
        turns += [f"{prefix} {part}" for part in parts] if rest[:own] else [lines[start]]
        turns += rest[own:]
    return turns


def _lines_that_continue(label: Label, rest: list[str], next_label: Label | None) -> int:
    """With "Q:" and "A:", people may label only some turns, so a line without a label can be a new turn."""
    if label.role == "question":
        answer_follows = next_label is not None and next_label.role == "answer"
        return len(rest) if answer_follows and not any(map(opens_like_reply, rest)) else 0
    own = next((number for number, line in enumerate(rest) if reads_as_question(line)), len(rest))
    if label.role == "answer" and rest and own == len(rest):
        is_answered = next_label is not None and next_label.role == "answer"
        # Then the last line is a question, however it is worded.
        return own - (is_answered or (next_label is None and not _STATEMENT.fullmatch(rest[-1])))
    return own


def _within_limit(lines: list[str]) -> list[str]:
    """Join the lines into as few turns as the limit on a turn's length allows."""
    parts: list[str] = []
    for line in lines:
        if parts and len(parts[-1]) + len(line) < MAX_TURN_CHARACTERS:
            parts[-1] += f"\n{line}"
        else:
            parts.append(line)
    return parts
