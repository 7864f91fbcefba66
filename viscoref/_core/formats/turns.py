"""The turns of a dialog that a user wrote, and their conversion to each model's input.

`resolve`, `answer`, serving, training and surveys all read a user's dialog into a list of `Turn`s.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from viscoref._core.errors import InputError
from viscoref._core.formats.labels import (
    Role,
    opens_like_question,
    opens_like_reply,
    reads_as_question,
    role_label,
    without_labels,
)
from viscoref._core.formats.records import CorefDialog, Dialog, Round
from viscoref._core.formats.visdial import MAX_UTTERANCE_CHARACTERS, normalise
from viscoref._core.text.analysis import Span
from viscoref._core.text.tokens import plain_apostrophes, tokenise

MAX_TURNS = 2000


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str  # as written, without its label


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
    return Turn(turn.role, turn.text[-limit:] if turn.role == "question" else turn.text[:limit])


def ranker_dialog(turns: Sequence[Turn], picture: str = "") -> Dialog:
    """Pair the turns into rounds. A missing answer becomes a blank one, and several answers are joined."""
    caption, rounds = "", list[Round]()
    for turn in turns:
        if turn.role == "question":
            rounds.append(Round(normalise(turn.text, question=True), ""))
        elif rounds:
            rounds[-1] = replace(rounds[-1], answer=normalise(f"{rounds[-1].answer} {turn.text}"))
        else:
            caption = normalise(f"{caption} {turn.text}")
    if turns[-1].role == "question":
        rounds[-1] = replace(rounds[-1], answer=None)
    return Dialog(picture, caption, rounds)


def resolver_dialog(turns: Sequence[Turn], picture: str = "") -> CorefDialog:
    sentences = [[word for word, _ in resolver_words(turn)] for turn in turns]
    speakers: list[str] = [turn.role for turn in turns]
    return CorefDialog(picture, "vispro", picture, sentences, speakers, None, None, None, None)


def resolver_words(turn: Turn) -> list[tuple[str, Span]]:
    """Each word with its place in the turn's text.

    VisPro, which the resolver learns from, ends every question in "?" and every other turn in ".", even
    after a "!". So these do too, however they were typed.
    """
    is_question, text = turn.role == "question", turn.text.rstrip()
    while is_question and text.endswith("?"):
        text = text.rstrip("?").rstrip()
    text = text.rstrip(".")
    words = [(plain_apostrophes(text[start:end]), (start, end)) for start, end in tokenise(text)]
    # The closing mark may not have been typed, so it is given the place of the last word.
    return [*words, ("?" if is_question else ".", words[-1][1])] if words else []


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
