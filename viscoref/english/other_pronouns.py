"""The pronouns that people use besides the papers' ten. Without a pointer, each is read as one of those."""

import re
from collections.abc import Iterator

from viscoref.english.analysis import Span
from viscoref.english.tagged import Tagged, tagged

OWNERS = {"hers": "her", "theirs": "them"}
REFLEXIVES = {"himself": "him", "herself": "her", "itself": "it", "themselves": "them"}
DEMONSTRATIVES = {"this": "it", "that": "it", "these": "they", "those": "they"}
# It picks from the things that "them" would stand for.
OTHER_ONE = "the other one"
WITHOUT_APOSTROPHE = {
    "theyre": ("they", "'re"),
    "theyve": ("they", "'ve"),
    "theyll": ("they", "'ll"),
    "itll": ("it", "'ll"),
    "hes": ("he", "'s"),
    "shes": ("she", "'s"),
}
READ_AS: dict[str, tuple[str, ...]] = {
    **{word: (own,) for word, own in (OWNERS | REFLEXIVES | DEMONSTRATIVES | {OTHER_ONE: "them"}).items()},
    **WITHOUT_APOSTROPHE,
}

_ANY = re.compile(rf"\b(?ai:{'|'.join(READ_AS)})\b")
_MODIFIERS = {"JJ", "JJR", "JJS", "CD", "VBN", "VBG"}
_OPENS_CLAUSE = {"PRP", "PRP$", "DT", "PDT", "EX", "WP", "WRB", "WDT"}


def other_pronouns(text: str) -> Iterator[tuple[Span, tuple[str, ...]]]:
    """Yield the slice of each, and the words that the resolver reads in its place."""
    for found in _ANY.finditer(text):
        turn, written = tagged(text), found[0].lower()
        first, last = turn.index_at(found.start()), turn.index_at(found.end()) - 1
        if first > last or (turn.places[first][0], turn.places[last][1]) != found.span():
            continue  # part of a compound, such as "this-and-that"
        if written == OTHER_ONE and turn.tag(last + 1).startswith("NN"):
            continue
        if written not in DEMONSTRATIVES or _stands_alone(turn, first):
            yield found.span(), READ_AS[written]


def _stands_alone(turn: Tagged, index: int) -> bool:
    """As in "is that red?", but not in "that dog", "the dog that barks" or "I think that it is"."""
    head = index + 1
    while turn.tag(head) in _MODIFIERS and turn.word(head) != "one":
        head += 1
    if turn.tag(head).startswith("NN") or turn.word(head) in ("one", "ones"):
        return False
    if index and turn.opens_question(index - 1):
        return True
    if head > index + 1 or turn.word(index + 1) in ("who", "that", "which", "far", "long", "well"):
        return False  # "not that big", "those two", "those who"
    if turn.words[index] != "that":
        return True
    follows_noun = turn.tag(index - 1).startswith("NN") or turn.word(index - 1) in ("one", "ones", "all")
    is_relative = follows_noun and not turn.opens_sentence(index) and turn.is_word(index + 1)
    return not is_relative and turn.tag(index + 1) not in _OPENS_CLAUSE
