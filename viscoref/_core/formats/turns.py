"""The turns of a dialog that a user wrote, and their conversion to each model's input.

`resolve`, `answer`, serving, training and surveys all read a user's dialog into a list of `Turn`s.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from viscoref._core.errors import InputError
from viscoref._core.formats.records import CorefDialog, Dialog, Round
from viscoref._core.formats.visdial import normalise
from viscoref._core.text.analysis import Span
from viscoref._core.text.tokens import plain_apostrophes, tokenise

Role = Literal["caption", "question", "answer"]

_ROLES: dict[str, Role] = {"c": "caption", "q": "question", "a": "answer"}
# "A 10:30 train" has no label, but "A2:3" has, because nothing parts its letter from its number.
_LABEL = re.compile(r"\s*(?![aA] \d+:\d)(?ai:(caption|question|answer|q|a)) ?\d{0,4}\s?[:\uff1a]")
# People leave "?" out of questions and put it after guesses, so the opening words are the better sign.
_QUESTION = re.compile(
    r"""(?: (?:what|where|who|which|why|when|how)\b (?!\ (?:i|looks|appears|seems)\b)
          | (?:is|are|was|were|do|does|did|has|have|can|could|would|will) (?:n'?t)?
            \ (?:he|she|it|they|you|there|this|that|these|those|the|his|her|its|their|any\w*)\b
          | any(?:one|body|thing)?\b )""",
    re.VERBOSE,
)
_REPLY = re.compile(r"(?:yes|yeah|yep|no|nope)\b")


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str  # as written, without its label


def read_turns(caption: str | None, texts: Sequence[str], alternating: bool = False) -> list[Turn]:
    """The caption, if there is one, and then the other turns. A label such as "Q:" decides a turn's role.

    With `alternating`, unlabelled turns are questions and answers in turn. If not, their wording counts too.
    """
    labelled = [split_label(text) for text in texts]
    if caption and caption.strip():
        role, text = split_label(caption)
        labelled.insert(0, ("caption", text if role == "caption" else caption))
    turns: list[Turn] = []
    for number, (role, text) in enumerate(labelled):
        if number and role == "caption":
            raise InputError(f"turn {number} is a caption; give one dialog, with its one caption first")
        if role is None and not turns:
            role = "question" if alternating or _opens_with_question(labelled) else "caption"
        elif role is None:
            is_answer = turns[-1].role == "question" and (alternating or not _starts(_QUESTION, text))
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


def split_label(text: str) -> tuple[Role | None, str]:
    label = _LABEL.match(text)
    return (_ROLES[label[1][0].lower()], text[label.end() :].strip()) if label else (None, text)


def _opens_with_question(labelled: list[tuple[Role | None, str]]) -> bool:
    first = labelled[0][1]
    answered = any(role == "answer" or (not role and _starts(_REPLY, text)) for role, text in labelled[1:2])
    return answered or first.rstrip().endswith("?") or _starts(_QUESTION, first)


def _starts(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.match(" ".join(plain_apostrophes(text).lower().split())))
