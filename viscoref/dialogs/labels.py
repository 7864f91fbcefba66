"""The labels that people write before a turn, such as "Q:", "Assistant:", a name or a number."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from viscoref.english.tokens import plain_apostrophes

Role = Literal["caption", "question", "answer"]

_ROLES: dict[str, Role] = {
    "caption": "caption",
    **dict.fromkeys(("question", "q", "user", "human", "you said"), "question"),
    **dict.fromkeys(("answer", "a", "assistant", "ai", "bot", "gpt", "chatgpt", "chatgpt said"), "answer"),
}
_CAPTION_NAMES = ("description", "photo", "picture", "image", "scene", "title")
_TIME_OR_NUMBER = r"\s*(?:\[\d[\d :./,TZapmAPM-]{3,25}\] ?|\d{1,4}[.)] )?"
# A colon, which Markdown's bold may end before or after.
_COLON = r"(?(bold)(?:\*\*:|:\*\*)|[:\uff1a])"
# "A 10:30 train" has no label, but "A2:3" has, because nothing parts its letter from its number.
_ROLE_LABEL = re.compile(
    rf"{_TIME_OR_NUMBER}(?P<bold>\*\*)?(?![aA] \d+:\d)(?ai:(?P<speaker>{'|'.join(_ROLES)}))"
    rf" ?\d{{0,4}}\s?{_COLON}"
)
_NAME_LABEL = re.compile(
    rf"{_TIME_OR_NUMBER}(?P<bold>\*\*)?(?P<speaker>[^\W\d][\w.'-]{{0,30}}(?: [\w.'-]{{1,30}}){{0,2}})"
    rf" ?{_COLON}(?=\s|$)"
)
_NUMBER = re.compile(r"\s*\(?(\d{1,4})[.):]\s+(?=\S)")
# People leave "?" out of questions and put it after guesses, so the opening words are the better sign.
_QUESTION = re.compile(
    r"""(?: (?:what|where|who|which|why|when|how)\b (?!\ (?:i|looks|appears|seems)\b)
          | (?:is|are|was|were|do|does|did|has|have|can|could|would|will) (?:n'?t)?
            \ (?: (?:he|she|it|they|you|there|this|that|these|those|the|his|her|its|their|any\w*)\b | .*\?$ )
          | any(?:one|body|thing)?\b )""",
    re.VERBOSE,
)
_REPLY = re.compile(r"(?:yes|yeah|yep|no|nope)\b(?! or (?:yes|no)\b)")


@dataclass(frozen=True)
class Label:
    speaker: str  # in lower case
    role: Role | None  # None for a name
    end: int

    @property
    def names_a_part(self) -> bool:
        """Whether it says what the turn is, as "Q:" does, and not who speaks, as "User:" does."""
        return self.speaker in ("caption", "question", "q", "answer", "a")


def role_label(text: str) -> Label | None:
    found = _ROLE_LABEL.match(text)
    return Label(found["speaker"].lower(), _ROLES[found["speaker"].lower()], found.end()) if found else None


def find_labels(texts: Sequence[str]) -> list[Label | None]:
    """Each turn's label. A word before a colon counts only if the whole dialog is labelled with names."""
    plain = [role_label(text) for text in texts]
    names = [name_label(text) for text in texts]
    if texts and names[0] and names[0].speaker in _CAPTION_NAMES:
        plain[0] = Label("caption", "caption", names[0].end)
    spoken = [label for label in plain if label and label.role != "caption"]
    if (
        len({label.speaker for label in spoken}) == 1 and not spoken[0].names_a_part
    ):  # "User 1:" and "User 2:"
        numbered = [
            one if one and one.role == "caption" else name for one, name in zip(plain, names, strict=True)
        ]
        if (
            len({one.speaker for one, label in zip(numbered, plain, strict=True) if one and label in spoken})
            == 2
        ):
            return numbered
    with_names = [label or name for label, name in zip(plain, names, strict=True)]
    return with_names if with_names != plain and _are_speakers(with_names) else plain


def without_labels(texts: Sequence[str]) -> list[tuple[Role | None, str]]:
    """Each turn's role, if its label gives one, and its text after the label."""
    labels = find_labels(texts)
    if not any(label and label.role != "caption" for label in labels):
        texts = _without_numbers(texts, labels)
    bare = [text[label.end :].strip() if label else text for label, text in zip(labels, texts, strict=True)]
    roles = _roles_of_speakers(labels, bare)
    return [
        (roles.get(label.speaker, _role_by_wording(text)) if label else None, text)
        for label, text in zip(labels, bare, strict=True)
    ]


def opens_like_question(text: str) -> bool:
    return bool(_QUESTION.match(_plain(text)))


def opens_like_reply(text: str) -> bool:
    return bool(_REPLY.match(_plain(text)))


def reads_as_question(text: str) -> bool:
    return text.rstrip().endswith("?") or opens_like_question(text)


def without_list_number(text: str) -> str:
    found = _NUMBER.match(text)
    return text[found.end() :] if found else text


def _role_by_wording(text: str) -> Role:
    return "question" if reads_as_question(text) else "answer"


def _plain(text: str) -> str:
    return " ".join(plain_apostrophes(text).lower().split())


def name_label(text: str) -> Label | None:
    found = _NAME_LABEL.match(text)
    # "Anna Smith:" and "Speaker 2:" are names, but "it says:" is not.
    if not found or any(word[0].islower() for word in found["speaker"].split()[1:]):
        return None
    if _REPLY.fullmatch(found["speaker"].lower()):
        return None
    return Label(found["speaker"].lower(), None, found.end())


def _are_speakers(labels: Sequence[Label | None]) -> bool:
    spoken = [label for label in labels if not (label and label.role == "caption")]
    spoken = spoken if spoken[0] else spoken[1:]  # the first line may be a caption without its label
    found = [label for label in spoken if label]
    speakers = {label.speaker for label in found}
    # Beside "Q:" and "A:", or where both sides have a role already, "Note:" is part of the text.
    parts = {label.speaker for label in found if label.names_a_part} - ({"a"} if "b" in speakers else set())
    if parts or {"question", "answer"} <= {label.role for label in found}:
        return False
    return bool(spoken[0]) and len(speakers) > 1 and (len(found) == len(spoken) or len(speakers) < len(found))


def _roles_of_speakers(labels: Sequence[Label | None], texts: Sequence[str]) -> dict[str, Role]:
    roles = {label.speaker: label.role for label in labels if label and label.role}
    if all(label.names_a_part for label in labels if label):
        return roles
    if not all(label.role for label in labels if label):
        roles.pop("a", None)  # it is the "A:" of "A:" and "B:"
    turns, questions = Counter[str](), Counter[str]()
    for label, text in zip(labels, texts, strict=True):
        if label and label.role != "caption":
            turns[label.speaker] += 1
            questions[label.speaker] += reads_as_question(text)
    if len(turns) != 2:
        return roles  # in a group, anyone may ask
    certainty = {"question": 1, "answer": -1}
    # A stable sort, so that the first to speak asks if nothing else decides.
    asker, answerer = sorted(turns, key=lambda one: (-certainty.get(roles.get(one, ""), 0), -questions[one]))
    if roles.get(asker, "question") == roles.get(answerer):  # such as "Q:" beside "User:"
        return roles
    # An assistant may interview its user.
    if next(iter(turns)) == answerer and questions[answerer] == turns[answerer] and not questions[asker]:
        asker, answerer = answerer, asker
    return roles | {asker: "question", answerer: "answer"}


def _without_numbers(texts: Sequence[str], labels: Sequence[Label | None]) -> Sequence[str]:
    """Remove the numbers of a numbered list, but not the "2." of one answer such as "2. Maybe three"."""
    found = [None if label else _NUMBER.match(text) for label, text in zip(labels, texts, strict=True)]
    numbers = [int(one[1]) for one in found if one]
    if not any(found[:2]) or numbers[0] > 1 or (len(numbers) == 1 and not found[0]):
        return texts
    if not all(found[1:]) and any(later - earlier != 1 for earlier, later in pairwise(numbers)):
        return texts
    return [text[one.end() :] if one else text for one, text in zip(found, texts, strict=True)]
