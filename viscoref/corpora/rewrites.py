"""A rewrite is a label: the words that took a pronoun's place show which earlier phrase it stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from viscoref.corpora.labelled_texts import Label, LabelledText, Place, occurrences, short_forms
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import Turn
from viscoref.english.pronouns import PRONOUNS

_WORD = re.compile(r"\w+(?:[-.&]\w+)*|['\u2019]s\b")
_DETERMINERS = ("the", "a", "an", "this", "that", "these", "those", "my", "your", "our", "some")
_OPENING = re.compile(rf"\A(?:{'|'.join(_DETERMINERS)}) ", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['\u2019]s?\Z")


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
