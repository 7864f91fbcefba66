"""Mending the network's links to names, which it can't tell apart and often misses."""

from dataclasses import replace

from viscoref.corpora.records import PronounType
from viscoref.english.analysis import Span
from viscoref.models.coref.referents import Referent
from viscoref.resolving.boxes.descriptions import GENDERS, PLURAL_PRONOUNS
from viscoref.resolving.passages import Passage

_BEFORE_PLACE = {"in", "at", "near", "on", "around", "across"}
_JOINERS = (["and"], [","], [",", "and"], ["&"])
# About the share of such links that are right in MuDoCo's training chats.
_CONFIDENCE = 0.85


def with_names_linked(passage: Passage, referents: list[Referent]) -> list[Referent]:
    """A pronoun with no antecedent takes the last name that fits it, or for "they" the last list."""
    words = [word.lower() for word in passage.dialog.words]
    lists = _lists_of_names(words, passage.names)
    genders: dict[str, str] = {}  # of the names that a pronoun has referred to
    linked = []
    for referent in referents:
        pronoun, earlier = words[referent.word], [one for one in lists if one[-1][1] < referent.word]
        gender, phrase = GENDERS.get(pronoun), None
        if referent.antecedents and pronoun not in PLURAL_PRONOUNS:
            referent = replace(referent, antecedents=_of_one_name(words, passage.names, referent.antecedents))
        elif not referent.antecedents and pronoun in PLURAL_PRONOUNS:
            phrase = next(((one[0][0], one[-1][1]) for one in reversed(earlier) if len(one) > 1), None)
        elif not referent.antecedents and gender:
            fitting = (
                [name for name in one if genders.get(words[name[0]], gender) == gender]
                for one in reversed(earlier)
            )
            names = next(filter(None, fitting), [])
            # Nothing here tells which of "Ann and Bob" is "she".
            phrase = names[0] if len(names) == 1 else None
        if phrase:
            referent = replace(
                referent, type=PronounType.LISTED, antecedents=[phrase], confidence=_CONFIDENCE
            )
        if gender and referent.antecedents and referent.antecedents[0] in passage.names:
            genders[words[referent.antecedents[0][0]]] = gender
        linked.append(referent)
    return linked


def _of_one_name(words: list[str], names: list[Span], antecedents: list[Span]) -> list[Span]:
    """Leave out the names that share no word with the likeliest name: "Ann" is "Ann Lee", but not "Bob"."""
    named = {span: set(words[span[0] : span[1] + 1]) for span in antecedents if span in names}
    likeliest = next(iter(named.values()), set())
    return [span for span in antecedents if span not in named or named[span] & likeliest]


def _lists_of_names(words: list[str], names: list[Span]) -> list[list[Span]]:
    """The names that may be people's, with those of "Ann, Bob and Eve" together. Each follows its article."""
    lists: list[list[Span]] = []
    for first, last in names:
        if lists and words[lists[-1][-1][1] + 1 : first - 1] in _JOINERS:
            lists[-1].append((first, last))
        elif first < 2 or words[first - 2] not in _BEFORE_PLACE:
            lists.append([(first, last)])
    # A comma alone joins nothing, as in "Thanks Ann, Bob is here".
    return [
        part
        for one in lists
        for part in ([one] if len(one) < 2 or words[one[-1][0] - 2] != "," else [[name] for name in one])
    ]
