"""From what a file says to turns: which messages are speech, and who asks and who answers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from viscoref.core.errors import RecordError
from viscoref.dialogs.keys import plain_name
from viscoref.dialogs.turns import PictureSource, Role, Turn
from viscoref.english.tokens import plain_apostrophes

ROLES: dict[str, Role] = {
    "caption": "caption",
    **dict.fromkeys(("question", "q", "user", "human"), "question"),
    **dict.fromkeys(("answer", "a", "assistant", "ai", "bot", "gpt", "chatgpt"), "answer"),
}
NO_SPEAKERS = ("caption", "question", "q", "answer", "a")  # these say what a turn is, and not who says it
SERVICE = re.compile(r"(?i)system|developer|observation|ipython|(?:tool|function)s?(?:[_ .-].*|call|result)?")
_TAG = "(?:think|thinking|tool_call|tool_response)>"
THOUGHTS = re.compile(rf"<{_TAG}(?:(?!<{_TAG}).)*?</{_TAG}\s*", re.DOTALL)

# Some models leave out the opening tag, and a reply that was cut off has no closing one.
_REASONING = re.compile(rf"\A(?:(?!<think>).)*?</think>\s*|{THOUGHTS.pattern}|\A\s*<think>.*", re.DOTALL)
# People leave "?" out of questions and put it after guesses, so the opening words are the better sign.
_QUESTION = re.compile(
    r"""(?: (?:what|where|who|which|why|when|how)\b (?!\ (?:i|looks|appears|seems)\b)
          | (?:is|are|was|were|do|does|did|has|have|can|could|would|will) (?:n'?t)?
            \ (?: (?:he|she|it|they|you|there|this|that|these|those|the|his|her|its|their|any\w*)\b | .*\?$ )
          | any(?:one|body|thing)?\b )""",
    re.VERBOSE,
)
_REPLY = re.compile(r"(?:yes|yeah|yep|no|nope)\b(?! or (?:yes|no)\b)")

Place = tuple[Any, str | int]  # a text in the user's record, at `holder[key]`


@dataclass(frozen=True, slots=True)
class Message:
    """A turn as a file has it. Its role may be unknown, and it may be no speech at all."""

    text: str
    role: Role | None = None
    speaker: str = ""
    pictures: tuple[PictureSource, ...] = ()
    places: tuple[Place, ...] = ()  # of its parts
    is_typed: bool = False  # so its label is a person's, and less sure than a program's

    @property
    def side(self) -> str:
        """Who speaks, as far as the file says. Nobody speaks a caption."""
        return "" if self.role == "caption" else plain_name(self.speaker) or self.speaker or self.role or ""


def speech_in(text: str, role: Role | None) -> list[str]:
    """The pieces of a text that are no reasoning. A user may well ask about the tag."""
    return [text] if role == "question" or "<" not in text else _REASONING.split(text)


def spoken(messages: Sequence[Message]) -> list[Message]:
    """Leave out instructions and tools' output. If only "system" replies, it is the assistant."""
    said = [one for one in messages if not SERVICE.fullmatch(one.speaker)]
    others = [one for one in said if one.side]
    if len({one.side for one in others}) != 1 or others[0].role == "answer":
        return said
    first = messages.index(others[0])
    talks = (
        one.side == "system" and (at > first or one.text.endswith("?")) for at, one in enumerate(messages)
    )
    if others[0].role and not any(talks):
        return said
    kept = (one for one in messages if one.side == "system" or not SERVICE.fullmatch(one.speaker))
    return [replace(one, role="answer") if one.side == "system" else one for one in kept]


def turns_from(messages: Sequence[Message], alternating: bool = False) -> list[Turn]:
    """With `alternating`, unlabelled turns are questions and answers in turn. If not, wording counts too."""
    roles, turns = _roles_of_sides(messages), list[Turn]()
    for number, one in enumerate(messages):
        if number and one.role == "caption":
            raise RecordError(f"turn {number} is a caption; give one dialog, with its one caption first")
        if one.role or one.speaker:
            role = roles.get(one.side) or one.role or role_by_wording(one.text)
        elif turns:
            is_answer = turns[-1].role == "question" and (alternating or not opens_like_question(one.text))
            role = "answer" if is_answer else "question"
        else:
            role = "caption" if _opens_with_caption(messages, roles, alternating) else "question"
        turns.append(Turn(role, one.text, one.speaker, one.pictures))
    return turns


def opens_like_question(text: str) -> bool:
    return bool(_QUESTION.match(_plain(text)))


def opens_like_reply(text: str) -> bool:
    return bool(_REPLY.match(_plain(text)))


def reads_as_question(text: str) -> bool:
    return text.rstrip().endswith("?") or opens_like_question(text)


def role_by_wording(text: str) -> Role:
    return "question" if reads_as_question(text) else "answer"


def _plain(text: str) -> str:
    return " ".join(plain_apostrophes(text).lower().split())


def _roles_of_sides(messages: Sequence[Message]) -> dict[str, Role]:
    """Of two speakers, one asks and the other answers. In a group, anyone may ask."""
    said = [one for one in messages if one.side]
    known = {one.side: one.role for one in said}
    if len(known) > 2 or all(one.role and not (one.is_typed and one.speaker) for one in said):
        return {}
    if len(known) == 1:
        return {said[0].side: said[0].role or "question"}
    questions = Counter(one.side for one in said if reads_as_question(one.text))
    rank = {"question": -1, None: 0, "answer": 1}
    # A stable sort, so that the first to speak asks if nothing else decides.
    asker, answerer = sorted(known, key=lambda side: (rank[known[side]], -questions[side]))
    if known[asker] and known[asker] == known[answerer]:  # such as "Q:" beside "User:"
        return {}
    only_asks = questions[answerer] == sum(one.side == answerer for one in said)
    if said[0].is_typed and said[0].side == answerer and only_asks and not questions[asker]:
        asker, answerer = answerer, asker  # an assistant that interviews its user
    return {asker: "question", answerer: "answer"}


def _opens_with_caption(messages: Sequence[Message], roles: dict[str, Role], alternating: bool) -> bool:
    """Where turns alternate, the first is a caption only if the second is plainly the first question."""
    first, second, third, *_ = [*messages[:3], Message(""), Message("")]
    role = roles.get(second.side) or second.role or (role_by_wording(second.text) if second.side else None)
    if reads_as_question(first.text) or role == "answer" or (not role and opens_like_reply(second.text)):
        return False
    is_plain = second.text.rstrip().endswith("?") or opens_like_reply(third.text)
    return not alternating or role == "question" or (opens_like_question(second.text) and is_plain)
