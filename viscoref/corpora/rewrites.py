"""A rewrite is a label: the words that took a pronoun's place show which earlier phrase it stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from viscoref.core.errors import InputError, RecordError
from viscoref.core.rejects import Rejection
from viscoref.corpora.labelled_texts import (
    TURNS,
    Label,
    LabelledText,
    Place,
    occurrences,
    short_forms,
    turn_rows,
)
from viscoref.corpora.records import PronounType, text_identity
from viscoref.corpora.tables import Table
from viscoref.dialogs.dialog import check_turns, turns_of
from viscoref.dialogs.keys import plain_name
from viscoref.dialogs.labels import role_label
from viscoref.dialogs.logs import Log
from viscoref.dialogs.reading import dialog_of
from viscoref.dialogs.turns import Turn
from viscoref.english.pronouns import PRONOUNS, find_pronouns
from viscoref.english.tagged import tagged

_WORD = re.compile(r"\w+(?:[-.&]\w+)*|['\u2019]s\b")
_DETERMINERS = ("the", "a", "an", "this", "that", "these", "those", "my", "your", "our", "some")
_OPENING = re.compile(rf"\A(?:{'|'.join(_DETERMINERS)}) ", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['\u2019]s?\Z")
_MAY_NAME = ("NN", "CD", "FW", "VBG")  # the tags of words that a later pronoun could stand for


@dataclass(frozen=True)
class RewriteCase:
    key: str  # its own id, or else its number in the file
    turns: list[Turn]
    rewrite: str  # of the last turn
    kind: Literal["replace", "keep"] | None = None  # for scoring, if the file says

    @property
    def identities(self) -> set[str]:
        """As `CorefDialog.identities`."""
        return {text_identity([turn.text for turn in self.turns])}


REWRITE_CASES = Table[RewriteCase](
    "rewrite_cases",
    1,
    {"key": pa.string(), "turns": TURNS, "rewrite": pa.string(), "kind": pa.string()},
    lambda case: vars(case) | {"turns": turn_rows(case.turns)},
    lambda row: RewriteCase(row["key"], [Turn(**one) for one in row["turns"]], row["rewrite"], row["kind"]),
)


def read_rewrite_cases(
    path: Path, keys: Mapping[str, str] | None = None
) -> Iterator[RewriteCase | Rejection]:
    """The file is a log whose dialogs also have `rewrite`. `keys` has its own names for a log's fields."""
    log, record = Log(path, keys), None
    for record in log.records():
        try:
            turns = turns_of(dialog_of(record.value, path, with_pictures=False, keys=log.keys))
            fields = record.value if isinstance(record.value, dict) else {}
            kind = fields["kind"] if fields.get("kind") in ("replace", "keep") else None
            yield RewriteCase(str(record.id), turns, _rewrite_in(fields, turns[-1]), kind)
        except InputError as error:
            yield Rejection(record.place, str(error))
    if record is None:
        raise InputError(f"{path} has no dialogs; fill it or remove it")


def _rewrite_in(record: dict[str, Any], last: Turn) -> str:
    found = [record[name] for name in record if plain_name(name) == "rewrite"]
    if len(found) != 1 or not isinstance(found[0], str) or not found[0].strip():
        raise RecordError(
            'it needs one "rewrite", with the text of its last turn even if that stays as it is'
        )
    check_turns([Turn("question", text := found[0].strip())])
    label = role_label(text)  # such as "User:", which the turn has lost
    return text[label.end :].strip() if label and not role_label(last.text) else text


def from_case(case: RewriteCase) -> LabelledText:
    """In a turn that was left as it is, a pronoun has no antecedent, unless the turn itself may have one."""
    last, written = len(case.turns) - 1, case.turns[-1].text
    text = from_rewrites(case.key, case.turns, {last: " ".join(case.rewrite.split())})
    if _WORD.findall(written.lower()) != _WORD.findall(case.rewrite.lower()):
        return text
    turn, labels = tagged(written), []
    for start, end in find_pronouns(written):
        if not any(tag.startswith(_MAY_NAME) for tag in turn.tags[: turn.index_at(start)]):
            type_ = (
                PronounType.NON_REFERENTIAL if written[start:end].lower() == "it" else PronounType.UNLISTED
            )
            labels.append(Label(Place(last, start, end), type_))
    return replace(text, labels=labels)


def from_rewrites(key: str, turns: Sequence[Turn], rewrites: Mapping[int, str]) -> LabelledText:
    """`rewrites` has the new text of some turns, by their number. A pronoun that it keeps gets no label."""
    labels = []
    for number, rewrite in sorted(rewrites.items()):
        for pronoun, words in _replacements(number, turns[number].text, rewrite):
            name = _OPENING.sub("", _POSSESSIVE.sub("", words))
            forms = [name, *(f"{word} {name}" for word in _DETERMINERS)]
            if name.lower() not in ("", *PRONOUNS, *_DETERMINERS) and (
                names := occurrences(forms, turns, pronoun)
            ):
                antecedents = occurrences([*forms, *short_forms(name)], turns, pronoun)
                labels.append(Label(pronoun, PronounType.LISTED, antecedents, names))
    return LabelledText(key, turns, labels)


def _replacements(number: int, text: str, rewrite: str) -> Iterator[tuple[Place, str]]:
    """Yield each pronoun that alone gave way to other words, and those words."""
    old, new = list(_WORD.finditer(text)), list(_WORD.finditer(rewrite))
    matcher = SequenceMatcher(None, [one[0].lower() for one in old], [one[0].lower() for one in new], False)
    for edit, first, end, new_first, new_end in matcher.get_opcodes():
        if edit == "replace" and end - first == 1 and old[first][0].lower() in PRONOUNS:
            yield Place(number, *old[first].span()), rewrite[new[new_first].start() : new[new_end - 1].end()]
