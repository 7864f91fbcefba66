"""Widening an antecedent of "they" to all of "Nora and Felix", of which the resolver finds the parts."""

from collections.abc import Sequence
from itertools import takewhile

from viscoref.english.analysis import Span
from viscoref.english.naming import definite
from viscoref.english.tagged import Tagged, tagged


def joined_phrase(text: str, phrase: Span, linked: Sequence[Span]) -> Span | None:
    """All that "they" stands for at this slice of `text`, or None if it is unclear where that ends.

    `linked` has the slices of all its antecedents in `text`.
    """
    turn = tagged(text)
    start, end = _with_conjuncts(turn, phrase)
    if (start, end) == phrase:
        return phrase
    # In "a kettle and two mugs", the mugs alone are "they", unless the kettle is linked too.
    has_others = any(other != phrase and start <= other[0] < end for other in linked)
    name = definite(text[slice(*phrase)], opens_sentence=False, referent="several")
    if name and name.number != "one" and not has_others:
        return phrase
    is_clear = not _ends_in_two_nouns(turn, end) or any(one[1] == end for one in linked)
    return (start, end) if is_clear else None


def _ends_in_two_nouns(turn: Tagged, end: int) -> bool:
    """The chunker takes "his son fish" of "a man and his son fish" for a phrase."""
    last = turn.index_at(end) - 1
    return (
        turn.tag(last).startswith("NN")
        and turn.tag(last - 1).startswith("NN")
        and turn.written(last).islower()
    )


def _with_conjuncts(turn: Tagged, phrase: Span) -> Span:
    """The slice that also has the phrases which "and" joins to this one."""
    first, last = turn.index_at(phrase[0]), turn.index_at(phrase[1]) - 1
    starts, ends = {end: start for start, end in turn.phrases}, dict(turn.phrases)
    # The tagger may take a name for another kind of word.
    for index in (first - 2, last + 2):
        if turn.written(index).istitle() and turn.tag(index) in ("VB", "MD", "FW", "JJ"):
            starts.setdefault(index, index)
            ends.setdefault(index, index)
    joins_next = turn.word(last + 1) == "and" and last + 2 in ends
    joins_previous = turn.word(first - 1) == "and" and first - 2 in starts
    if not (joins_next or joins_previous):
        return phrase
    while turn.word(first - 1) in ("and", ",") and first - 2 in starts:
        first = starts[first - 2]
    if joins_next:
        # A name ends with its capitals, whatever the chunker makes of the verb after it.
        name = list(
            takewhile(lambda index: turn.written(index).istitle(), range(last + 2, ends[last + 2] + 1))
        )
        last = name[-1] if name and turn.word(name[-1] + 1) != "'s" else ends[last + 2]
    return turn.places[first][0], turn.places[last][1]
