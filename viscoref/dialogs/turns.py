"""The turns of a dialog that a user wrote.

`resolve`, `answer`, serving, training and surveys all read a user's dialog into a list of `Turn`s.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL.Image import Image

from viscoref.core.errors import InputError
from viscoref.dialogs.labels import (
    Role,
    opens_like_question,
    opens_like_reply,
    reads_as_question,
    role_label,
    without_labels,
)

MAX_TURNS = 2000
MAX_UTTERANCE_CHARACTERS = 1000

PictureSource = str | Path | bytes | Image


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str  # as written, without its label
    speaker: str = ""  # the name as the log has it; empty if there is none, as after "Q:"
    pictures: tuple[PictureSource, ...] = field(default=(), repr=False)  # those sent with this turn


def read_turns(caption: str | None, texts: Sequence[str], alternating: bool = False) -> list[Turn]:
    """The caption, if there is one, and then the other turns. A label such as "Q:" decides a turn's role.

    With `alternating`, unlabelled turns are questions and answers in turn. If not, their wording counts too.
    """
    labelled = without_labels(texts)
    if caption and caption.strip():
        label = role_label(caption)
        text = caption[label.end :].strip() if label and label.role == "caption" else caption
        labelled.insert(0, ("caption", text))
    turns: list[Turn] = []
    for number, (role, text) in enumerate(labelled):
        if number and role == "caption":
            raise InputError(f"turn {number} is a caption; give one dialog, with its one caption first")
        if role is None and not turns:
            is_caption = _precedes_question(labelled) if alternating else not _opens_with_question(labelled)
            role = "caption" if is_caption else "question"
        elif role is None:
            is_answer = turns[-1].role == "question" and (alternating or not opens_like_question(text))
            role = "answer" if is_answer else "question"
        turns.append(Turn(role, text))
    return turns


def visdial_turns(caption: str, texts: Sequence[str]) -> list[Turn]:
    """Build turns from VisDial's form, where `texts` are unlabelled questions and answers in alternation."""
    others = (Turn("answer" if number % 2 else "question", text) for number, text in enumerate(texts))
    return [Turn("caption", caption), *others]


def last_question(turns: Sequence[Turn]) -> int:
    numbers = [number for number, turn in enumerate(turns) if turn.role == "question"]
    if not numbers or not turns[numbers[-1]].text.strip(" ?"):
        raise InputError('there is no question to answer; end the dialog with one, after "Q:"')
    return numbers[-1]


def shortened(turn: Turn) -> Turn:
    """As much as the ranker reads. A long message usually asks at its end, and answers at its start."""
    limit = MAX_UTTERANCE_CHARACTERS
    return replace(turn, text=turn.text[-limit:] if turn.role == "question" else turn.text[:limit])


def _precedes_question(labelled: list[tuple[Role | None, str]]) -> bool:
    """Whether the second turn is plainly the first question, so that the first can only be a caption."""
    if len(labelled) < 2 or _opens_with_question(labelled):
        return False
    role, text = labelled[1]
    is_answered = any(opens_like_reply(reply) for _, reply in labelled[2:3])
    return role == "question" or (opens_like_question(text) and (text.rstrip().endswith("?") or is_answered))


def _opens_with_question(labelled: list[tuple[Role | None, str]]) -> bool:
    answered = any(role == "answer" or (not role and opens_like_reply(text)) for role, text in labelled[1:2])
    return answered or reads_as_question(labelled[0][1])
