"""Turning the phrase that introduced something into one that refers back to it: "A man" to "the man"."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from viscoref.english.lexicon import read_lexicon
from viscoref.english.names import NAMES_THAT_ARE_WORDS, is_name_by_its_form
from viscoref.english.pronouns import PRONOUNS
from viscoref.english.tagged import Tagged, tagged

Number = Literal["one", "several", "either"]
# What the pronoun says of its antecedent: "he" and "she", "it", or "they".
Referent = Literal["person", "thing", "several"]

_INDEFINITE = {"a", "an", "some", "any", "no", "another", "several", "many", "one", "1", "each", "every"}
_DEFINITE = {"the", "this", "that", "these", "those", "my", "your", "our", "both", "all", *PRONOUNS}
# Tagged as nouns, but they say no more than the pronoun does.
_VAGUE = {f"{some}{one}" for some in ("some", "any", "no", "every") for one in ("one", "body", "thing")}
_SAME_IN_PLURAL = {
    "sheep",
    "deer",
    "fish",
    "moose",
    "bison",
    "buffalo",
    "elk",
    "aircraft",
    "series",
    "species",
}
_PLURAL_MODIFIERS = {"sales", "sports", "services", "operations", "systems", "arts", "accounts", "claims"}
_PERSON_NOUN = re.compile(r"(?:er|or|ist|[ae]nt|ian|man)$")
_SHORTENED_NOUNS = {
    "tv",
    "suv",
    "pc",
    "cd",
    "dvd",
    "atm",
    "rv",
    "atv",
    "pdf",
    "ceo",
    "dj",
    "api",
    "url",
    "id",
}
_PLURAL_ENDINGS = (
    ("men", "man"),
    ("people", "person"),
    ("children", "child"),
    ("ies", "y"),
    ("s", ""),
    ("es", ""),
)
_ALWAYS_PLURAL = {"cattle", "police", "people"}

# Openings that say how much there is, or ask for it, and are no part of the name.
_AMOUNT = re.compile(
    r"(?:(?:an? )?(?:lots?|plenty|tons?|loads|number) of|a few|only|just|how (?:many|much)"
    r"|(?:what|which|some|any|a) (?:kinds?|types?|sorts?|breeds?) of|(?:kind|type|sort) of)\s+",
    re.IGNORECASE,
)
# "They" stands for the members, and "it" for the whole.
_GROUP = re.compile(
    r"(?:(?:an?|the|this|that) )?(?:\w+ )?(?:group|couple|bunch|pair|herd|flock|crowd|pack|row|line|team|pile"
    r"|stack|set|variety|selection|family) of\s+",
    re.IGNORECASE,
)
# "Some of the players" has no definite form, and "which dog" names nothing yet.
_PART_OR_QUESTION = re.compile(
    r"(?:one|some|several|many|most|each|any|none|neither|either|few|half|two|three|four|five|\d+) of\b"
    r"|(?:what|which|whose|how)\b",
    re.IGNORECASE,
)
_IDENTIFIER_OR_TITLE = re.compile(r"""[`@#"\u201c]|['\u2018*]+[A-Z]|\w*(?:_|\.\w)""")
_TWO_NAMES = re.compile(r"(?:[A-Z]\w+,? )+and(?: [A-Z]\w+)+")
_BRACKETS = {"(": ")", "[": "]", "\u201c": "\u201d", '"': '"'}
_MAKES_PHRASE_UNFINISHED = {"IN", "DT", "CC", "TO", "PRP$", "WDT", "WP"}


class Name(NamedTuple):
    text: str  # cased for the middle of a sentence
    number: Number


@lru_cache(maxsize=1024)
def definite(phrase: str, opens_sentence: bool, referent: Referent) -> Name | None:
    """Return the phrase's definite form, or None if it has none, as "this" and "one of the boys" have not."""
    phrase = _trimmed(phrase)
    if amount := _AMOUNT.match(phrase) or (referent == "several" and _GROUP.match(phrase)):
        phrase, opens_sentence = phrase[amount.end() :], False
    if not phrase or _PART_OR_QUESTION.match(phrase):
        return None
    if parts := _conjuncts(tagged(phrase), referent):
        names = [definite(part, opens_sentence and not number, "person") for number, part in enumerate(parts)]
        texts = [name.text for name in names if name]
        return Name(f"{', '.join(texts[:-1])} and {texts[-1]}", "several") if all(names) else None
    words = tagged(_without_verb(tagged(phrase), referent))
    if not any(_is_noun(words, index) for index in range(len(words.words))):
        return None
    first, written, rest = words.word(0), words.written(0), words.text[words.places[0][1] :]
    if first in _INDEFINITE or first in _DEFINITE:
        return Name(f"{'the' if first in _INDEFINITE else first}{rest}", _number(words))
    is_proper = _is_proper(words, opens_sentence, referent)
    # "Rex", "Anna Smith" and "Anna's dog" take no article, but "Christmas tree" does.
    owner = re.split("['\u2019(]", rest)[0].strip()
    if is_proper and (not owner or owner.split()[-1][0].isupper() or not owner[0].isalpha()):
        return Name(words.text, _number(words) if "'s" in words.words else "one")
    return Name(f"the {first if written.istitle() and not is_proper else written}{rest}", _number(words))


@lru_cache(maxsize=1024)
def definite_as_written(
    phrase: str, opens_sentence: bool, referent: Referent, is_particular: bool
) -> Name | None:
    """As `definite`, for a phrase whose words are exact: only its article and its first capital may change.

    A bare noun gets "the" only if it `is_particular`, so "diabetes" and "heat pumps" stay as they are.
    """
    if amount := _AMOUNT.match(phrase) or (referent == "several" and _GROUP.match(phrase)):
        phrase, opens_sentence, is_particular = phrase[amount.end() :], False, True
    words = tagged(phrase)
    if not any(map(words.is_word, range(len(words.words)))) or _PART_OR_QUESTION.match(phrase):
        return None
    is_two_people = referent == "person" and _TWO_NAMES.fullmatch(phrase)
    if is_two_people or phrase.count("(") != phrase.count(")"):
        return None
    if parts := _conjuncts(words, referent):
        names = [
            definite_as_written(part, opens_sentence and not number, "person", is_particular)
            for number, part in enumerate(parts)
        ]
        texts = [name.text for name in names if name]
        return Name(f"{', '.join(texts[:-1])} and {texts[-1]}", "several") if all(names) else None
    first, written, rest = words.word(0), words.written(0), phrase[words.places[0][1] :]
    if not rest and (first in _INDEFINITE or first in _DEFINITE or first in _VAGUE):
        return None
    has_noun = any(_is_noun(words, index) for index in range(len(words.words)))
    number: Number = _number(words) if has_noun and "and" not in words.words else "either"
    is_title = written.istitle() and not opens_sentence  # "The Hobbit"
    if rest.startswith(" ") and (first in _INDEFINITE or first in _DEFINITE) and not is_title:
        return Name(f"{'the' if first in _INDEFINITE else first}{rest}", number)
    if _is_proper(words, opens_sentence, referent) or _IDENTIFIER_OR_TITLE.match(phrase):
        # A company or a band is "they" to many.
        return Name(phrase, "either")
    is_counted = referent == "several" and words.tag(0) == "CD" and rest.startswith(" ")
    return Name(
        f"{'the ' * (is_particular or is_counted)}{first if written.istitle() else written}{rest}", number
    )


def the_other(name: Name) -> Name | None:
    """What "the other one" means among "the two dogs": "the other dog". None if it has no plain noun."""
    words = tagged(name.text)
    if (
        words.word(0) != "the"
        or {"IN", "CC", "POS", "VBG"} & set(words.tags)
        or not words.written(len(words.words) - 1).islower()
    ):
        return None
    noun = words.words[-1]
    forms = [noun] if name.number == "one" or noun in _SAME_IN_PLURAL else _singular_forms(noun)
    singular = next((form for form in forms if read_lexicon().get(form) == "NN"), None)
    # "The two teddy bears" keeps "teddy", but "the two black dogs" needn't keep "black".
    kind = [
        word for word, tag in zip(words.words[1:-1], words.tags[1:-1], strict=True) if tag.startswith("NN")
    ]
    return Name(" ".join(["the other", *kind, singular]), "one") if singular else None


def _singular_forms(plural: str) -> list[str]:
    return [plural.removesuffix(ending) + own for ending, own in _PLURAL_ENDINGS if plural.endswith(ending)]


def _trimmed(phrase: str) -> str:
    """The model's spans can take in a comma, the "'s" of "the man's hat", or half of a quotation."""
    words = tagged(phrase)
    kept = [index for index, word in enumerate(words.words) if words.is_word(index) and word != "'s"]
    if not kept:
        return ""
    first, last, expected = kept[0], kept[-1], list[tuple[str, int]]()
    for index in range(first, last + 1):
        word = words.words[index]
        if expected and word == expected[-1][0]:
            expected.pop()
        elif word in _BRACKETS:
            expected.append((_BRACKETS[word], index))
        elif word in _BRACKETS.values():
            return ""
    if expected:  # of 'a sign reading "Open', only "a sign" can stand alone
        last = max((index for index in range(first, expected[0][1]) if _is_noun(words, index)), default=first)
    while last > first and words.tags[last] in _MAKES_PHRASE_UNFINISHED and words.written(last).islower():
        last -= 1
    start, end = words.places[first][0], words.places[last][1]
    return phrase[start : len(phrase) - len(phrase[end:].lstrip("+#"))]  # "C++" keeps its signs


def _conjuncts(words: Tagged, referent: Referent) -> list[str]:
    """The parts of "a cat, a dog and Nora" if it is what "they" stands for, or else nothing."""
    if referent != "several" or "and" not in words.words:
        return []
    joint = words.words.index("and")
    before = joint - 1 - (words.word(joint - 1) == ",")
    if not _is_noun(words, before) or "IN" in words.tags[:joint] or joint + 1 == len(words.words):
        return []  # "black and white cats", "men with hats and ties"
    listed = words.text[: words.places[before][1]].split(",")
    return [*map(str.strip, listed), words.text[words.places[joint + 1][0] :]]


def _without_verb(words: Tagged, referent: Referent) -> str:
    """Cut "a chef slices bread" before its verb, which looks like a plural noun in a phrase for one thing."""
    is_one = referent == "person" or words.word(0) in ("a", "an", "one")
    for index in range(1, len(words.words)):
        if words.tags[index] in ("IN", "POS", "CD"):
            break
        may_be_verb = words.tags[index] in ("NNS", "VBZ") and words.words[index] not in _PLURAL_MODIFIERS
        if is_one and may_be_verb and words.written(index).islower():
            follows_noun = words.tags[index - 1] in ("NN", "NNP") or words.written(index - 1).istitle()
            is_last = index + 1 == len(words.words)
            if follows_noun and _is_noun(words, index - 1) and (referent == "person" or is_last):
                # "A chef pours water" and "a car parts dealer" look alike.
                return (
                    "" if _PERSON_NOUN.search(words.words[-1]) else words.text[: words.places[index - 1][1]]
                )
    return words.text


def _is_noun(words: Tagged, index: int) -> bool:
    word = words.word(index)
    is_name = words.written(index).istitle() and (word in NAMES_THAT_ARE_WORDS or words.tag(index) == "FW")
    return is_name or (words.tag(index).startswith("NN") and word not in _VAGUE)


def _number(words: Tagged) -> Number:
    """That of the head, which is the last noun before any preposition or participle."""
    head = next(index for index in range(len(words.words)) if _is_noun(words, index))
    while _is_noun(words, head + 1) or (words.tag(head + 1) == "POS" and head + 2 < len(words.words)):
        head += 1
    opening = words.word(0)
    if words.written(head).isupper() or (head and words.written(head).istitle() and opening == "the"):
        return "either"  # "AWS", "the United States"
    if words.words[head] in _ALWAYS_PLURAL or words.tags[head] in ("NNS", "NNPS"):
        return "several"
    if opening in ("a", "an", "one", "1", "this", "that"):
        return "one"
    # The word list has some plurals, such as "donuts", as singular nouns or as names.
    if words.words[head] in _SAME_IN_PLURAL or re.search("[^sui]s$", words.written(head)):
        return "several" if "CD" in words.tags[:head] or opening in ("these", "those") else "either"
    return "one"


def _is_proper(words: Tagged, opens_sentence: bool, referent: Referent) -> bool:
    """Whether the first word's capital is its own."""
    written, word, lexicon = words.written(0), words.word(0), read_lexicon()
    if not written[0].isupper():
        return any(map(str.isupper, written)) and not words.is_word(1)  # "eBay"
    if written.isupper():  # "AWS" and "C++", but not "TV"
        return not words.is_word(1) and word not in _SHORTENED_NOUNS
    if not opens_sentence or not written.istitle() or words.written(1).istitle():
        return True
    if word in NAMES_THAT_ARE_WORDS:
        return words.word(1) == "'s" or (referent == "person" and not words.is_word(1))
    if word not in lexicon:
        return is_name_by_its_form(word)
    is_nationality = lexicon[word] == "JJ" and re.search(r"(?:an|ese|ish|ch|ss|ai|eek)$", word)
    return lexicon[word] in ("NNP", "FW") or bool(is_nationality and lexicon.get(written) == "JJ")


def droppable(words: Sequence[str], is_spare: Sequence[bool]) -> list[bool]:
    """Spare words go from a phrase's front or its end. A gap between would give "a part job"."""
    first = int(not is_spare[0] and words[0].lower() in _INDEFINITE | _DEFINITE)
    return [(first <= at and all(is_spare[first : at + 1])) or all(is_spare[at:]) for at in range(len(words))]
