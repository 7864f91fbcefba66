"""The third-person pronouns by which dialogs are selected, found without a tagger."""

import re
import unicodedata
from typing import Literal

from viscoref.english.analysis import Span

PRONOUNS = ("it", "he", "she", "they", "him", "her", "them", "its", "his", "their")
REFERENTS: dict[str, Literal["person", "thing", "several"]] = {
    **dict.fromkeys(("he", "him", "his", "she", "her"), "person"),
    **dict.fromkeys(("it", "its"), "thing"),
    **dict.fromkeys(("they", "them", "their"), "several"),
}

# To `\w` a combining accent is no part of its word, while "_" and the modifier apostrophe are.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x10000)) if unicodedata.category(mark)[0] == "M")
WORD_CHARACTER = rf"(?:[^\W_\u02bc]|[{_MARKS}])"

# ASCII case only: Unicode's rules would take a dotless i for "i" and a long s for "s".
_PRONOUN = re.compile(rf"(?<!{WORD_CHARACTER})(?ai:{'|'.join(PRONOUNS)})(?!{WORD_CHARACTER})")

# Why a pronoun stays as it was written. docs/using.md explains each.
Unchanged = Literal[
    "no_antecedent",
    "not_a_pronoun",
    "quoted",
    "set_phrase",
    "reflexive",
    "no_name",
    "number_differs",
    "ambiguous",
    "low_confidence",
    "not_wanted",
]


def find_pronouns(text: str) -> list[Span]:
    """Slices of `text` that are a pronoun: whole words in any case, the "it" of "it's" included."""
    return [match.span() for match in _PRONOUN.finditer(text)]
