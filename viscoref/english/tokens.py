"""Penn-style tokens, as VisPro has them, given as slices so that the user's text is never rewritten."""

import re

from viscoref.english.analysis import Span
from viscoref.english.pronouns import WORD_CHARACTER, find_pronouns

_APOSTROPHES = "'`\u00b4\u02bc\u2018\u2019\uff07"
_PLAIN_APOSTROPHES = str.maketrans(dict.fromkeys(_APOSTROPHES, "'"))

_APOSTROPHE = f"[{_APOSTROPHES}]"
_WORD_END = f"(?!{WORD_CHARACTER})"
_CLITIC = f"(?:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|re|m|ve|d|ll)){_WORD_END}"
_LETTERS = f"(?:(?!{_CLITIC}){WORD_CHARACTER})+"
_JOINER = rf"(?:[-\u2010\u2011]|(?!{_CLITIC}){_APOSTROPHE}|(?<=\d)[.,:/](?=\d))"
_TOKEN = re.compile(
    "|".join(
        [
            _CLITIC,
            f"can(?=not{_WORD_END})|(?:gon|wan)(?=na{_WORD_END})|got(?=ta{_WORD_END})",
            rf"(?:[a-z]\.){{2,6}}{_WORD_END}|(?:mrs?|ms|dr|etc|vs)\.",  # "p.m.", "Mr."
            f"{_LETTERS}(?:{_JOINER}{_LETTERS})*",  # "t-shirt", "o'clock", "7:35"
            r"\.+|-+|[?!]+|\*+|``|''|\S",
        ]
    ),
    re.IGNORECASE,
)


def tokenise(text: str) -> list[Span]:
    """Ordered slices that cover all but the white space. Each match of `find_pronouns` is one of them."""
    tokens: list[Span] = []
    position = 0
    # Cutting at pronouns first frees the one in "no-it is", which would pass for a compound.
    for start, end in find_pronouns(text):
        tokens += [match.span() for match in _TOKEN.finditer(text, position, start)]
        tokens.append((start, end))
        position = end
    return tokens + [match.span() for match in _TOKEN.finditer(text, position)]


def plain_apostrophes(word: str) -> str:
    """Replace every kind of apostrophe by the ASCII one, which is the one that taggers know."""
    return word if word.isalnum() and word.isascii() else word.translate(_PLAIN_APOSTROPHES)
