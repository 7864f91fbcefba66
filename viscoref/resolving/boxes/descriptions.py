"""What a pronoun's phrases say about the thing to look for: its noun, its number, and what sets it apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from viscoref.corpora.coco import CLASS_IDS, CLASSES_BY_NOUN
from viscoref.english.lexicon import LexiconAnalyser, read_lexicon
from viscoref.english.pronouns import PRONOUNS

Order = Literal["left", "right", "top", "bottom", "middle", "front", "back", "largest", "smallest"]

PERSON = frozenset({CLASS_IDS["person"]})
LIVING = PERSON | set(range(CLASS_IDS["bird"], CLASS_IDS["giraffe"] + 1)) | {CLASS_IDS["teddy bear"]}
GENDERS = dict.fromkeys(("he", "him", "his"), "man") | dict.fromkeys(("she", "her"), "woman")
PLURAL_PRONOUNS = ("they", "them", "their")

_ORDER_WORDS: dict[Order, str] = {
    "left": "left leftmost",
    "right": "right rightmost",
    "top": "top upper topmost",
    "bottom": "bottom lower",
    "middle": "middle center centre",
    "front": "front foreground closest nearest closer",
    "back": "back background farthest furthest",
    "largest": "bigger biggest larger largest taller tallest adult mother",
    "smallest": "smaller smallest shorter baby calf lamb foal cub",
}
_ORDERS = {word: order for order, words in _ORDER_WORDS.items() for word in words.split()}
_RANKS = {"second": 1, "2nd": 1, "other": 1, "another": 1, "third": 2, "3rd": 2, "fourth": 3, "4th": 3}
_NUMBERS = {"both": 2, "couple": 2, "pair": 2} | {
    form: number
    for number, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight"), 2)
    for form in (word, str(number))
}
GROUPS = {"group", "couple", "pair", "crowd", "family", "team", "herd", "flock", "bunch", "people", "cattle"}
# What fills the whole frame when a dialog talks about it.
PHOTOGRAPHS = ("photo", "photograph", "picture", "pic", "image", "scene", "shot", "view")
SCENES = {
    *(*PHOTOGRAPHS, "area", "place"),
    *("room", "kitchen", "bathroom", "restroom", "bedroom", "office", "restaurant", "store", "market"),
    *("city", "town", "park", "zoo", "airport", "station", "stadium", "game", "landscape"),
}
_VAGUE = {"one", "ones", "thing", "things", "something", "anything", "type", "kind", "color", "colour"}
_DETERMINERS = {
    "a",
    "an",
    "the",
    "this",
    "that",
    "these",
    "those",
    "some",
    "any",
    "my",
    "your",
    "our",
    *PRONOUNS,
}
_PLACE = re.compile(r"(?:that is |that 's )?(?:on|to|at|in|from) (?:the )?(?:far )?(\w+)(?! of\b)\b")
_CLOTHES = re.compile(r"(?:in|with|wearing) (?:an? |the )?((?:\w+ ){0,2}\w+)")


@dataclass(frozen=True)
class Phrase:
    words: Sequence[str]  # as they were written
    following: Sequence[str] = ()  # the rest of its sentence


@dataclass(frozen=True)
class Description:
    noun: str
    texts: tuple[str, ...]  # for the box finder, whose matches with them are averaged
    classes: frozenset[int] = frozenset()  # the detector's, that the noun may name
    details: tuple[str, ...] = ()  # texts that only choose among things of those classes
    several: bool = False
    count: int | None = None
    order: Order | None = None
    rank: int = 0  # in that order, or else from the most prominent: "the second cow" has 1
    is_aligned: bool = False  # a model chose the class from the detector's, so even a faint box will do

    @property
    def is_scene(self) -> bool:
        return self.noun in SCENES


def describe(pronoun: str | None, phrases: Sequence[Phrase], dialog: Sequence[str]) -> list[Description]:
    """One description, or one for each part of "a man and a dog". There is none if no phrase has a noun.

    `pronoun` is in lower case, `phrases` are in reading order, and `dialog` has all the dialog's words.
    """
    each = [parts for phrase in phrases if (parts := _parts(phrase, dialog))]
    if pronoun in GENDERS:
        # "He" is one living thing, whatever else its chain has taken in.
        living = [
            one for one in chain(*each) if not one.is_scene and (not one.classes or one.classes & LIVING)
        ]
        return [_of_one_person(_merged(living), GENDERS[pronoun])] if living else []
    if each and len(each[0]) > 1:
        return each[0]
    if not each:
        return []
    merged = _merged([parts[0] for parts in each])
    if pronoun is None:
        return [merged]
    # "It" is one even of "two clocks", and "they" is one person only if no phrase says that there are more.
    several = pronoun in PLURAL_PRONOUNS and any(parts[0].several for parts in each)
    by_size = several and merged.order in ("largest", "smallest")  # "baby chickens" are all the chickens
    return [
        replace(
            merged,
            several=several,
            count=merged.count if several else None,
            order=None if by_size else merged.order,
        )
    ]


def _of_one_person(description: Description, gender: str) -> Description:
    details = (*description.details, gender) if description.classes == PERSON else description.details
    # A noun such as "astronaut" names no class, but the detector still knows who is in the picture.
    classes = description.classes or LIVING
    return replace(description, classes=classes, details=details, several=False, count=None)


def _merged(descriptions: Sequence[Description]) -> Description:
    """The first phrase names the thing, and later ones may add to it."""
    first = descriptions[0]
    classes = next((one.classes for one in descriptions if one.classes), frozenset())
    classes = next((one.classes for one in descriptions if one.classes and one.classes < classes), classes)
    alike = [one for one in descriptions if one.classes >= classes or not one.classes]
    placed = next((one for one in reversed(alike) if one.order or one.rank), first)
    return replace(
        first,
        texts=tuple(dict.fromkeys(text for one in alike for text in one.texts)),
        details=tuple(dict.fromkeys(text for one in alike for text in one.details)),
        classes=classes,
        order=placed.order,
        rank=placed.rank,
    )


def _parts(phrase: Phrase, dialog: Sequence[str]) -> list[Description]:
    text, following = " ".join(phrase.words), " ".join(phrase.following).lower()
    # A span may have taken in the words that follow its noun.
    if attached := re.search(r" (?:on|in|at|with|from|wearing) ", text):
        text, following = text[: attached.start()], f"{text[attached.start() + 1 :].lower()} {following}"
    parts = [_description(part, following, dialog) for part in text.split(" and ")]
    # In "a black and white cat" the word joins adjectives.
    if None in parts:
        parts = [_description(text, following, dialog)]
    return [one for one in parts if one]


def _description(text: str, following: str, dialog: Sequence[str]) -> Description | None:
    if _is_name(text):
        text = _noun_for_name(text, dialog)
    [analysis] = LexiconAnalyser().analyse([text := text.lower()])
    tagged = [
        (text[start:end], tag) for (start, end), tag in zip(analysis.tokens, analysis.tags, strict=True)
    ]
    words = [word for word, _ in tagged]
    nouns = [
        place
        for place, (word, tag) in enumerate(tagged)
        if (tag.startswith("NN") or word in CLASSES_BY_NOUN) and word not in _VAGUE
    ]
    if not nouns or (any(tag == "JJ" for _, tag in tagged[-1:]) and len(words) > 1 + nouns[-1]):
        return None
    noun, tag = tagged[nouns[-1]]
    start = max((place + 1 for place in range(nouns[-1]) if words[place] in ("of", "'s")), default=0)
    kept = [
        word
        for word in words[start : nouns[-1]]
        if word.isalpha() and not any(word in known for known in (_DETERMINERS, _NUMBERS, _RANKS, _ORDERS))
    ]
    named = " ".join([*kept, noun])
    classes = classes_named(words[: nouns[-1] + 1])
    orders = [_ORDERS[word] for word in words if word in _ORDERS]
    if classes == PERSON:
        # Size says little about who is a baby or an adult, because people stand at all distances.
        orders = [
            _ORDERS[word] for word in words[: nouns[-1]] if word in _ORDERS and word not in CLASSES_BY_NOUN
        ]
    if (place := _PLACE.match(following)) and place[1] in _ORDERS:
        orders.insert(0, _ORDERS[place[1]])
    clothes = None if orders or classes != PERSON else _CLOTHES.match(following)
    several = tag.endswith("S") or noun in GROUPS or any(word in _NUMBERS for word in words[:1])
    return Description(
        noun=noun,
        texts=(named,),
        classes=classes,
        details=(f"{named} {clothes[0]}",) if clothes else (),
        several=several,
        count=next((_NUMBERS[word] for word in words if word in _NUMBERS), None) if several else None,
        order=orders[0] if orders else None,
        rank=0 if several else next((_RANKS[word] for word in words if word in _RANKS), 0),
    )


def classes_named(words: Sequence[str]) -> frozenset[int]:
    """The last word names the class, unless the last two do, as in "hot dog"."""
    pair = " ".join(words[-2:])
    if named := CLASS_IDS.get(pair) or CLASS_IDS.get(pair.removesuffix("s")):
        return frozenset({named})
    if words[-1] in ("animal", "animals"):
        is_toy = not {"stuffed", "toy", "plush"}.isdisjoint(words)
        return frozenset({CLASS_IDS["teddy bear"]} if is_toy else LIVING - PERSON)
    return frozenset(CLASSES_BY_NOUN.get(words[-1], ()))


def _is_name(text: str) -> bool:
    known = read_lexicon()
    return text.istitle() and all(known.get(word, "NNP") == "NNP" for word in text.lower().split())


def _noun_for_name(name: str, dialog: Sequence[str]) -> str:
    """From "a dog named Rex", "my dog Rex" or "Rex is a dog". It is empty if the dialog doesn't say."""
    article, quoted = r"\b(?i:an?|the|my|our|his|her|their)", re.escape(name)
    said = re.search(
        rf"{article} ((?:[a-z]+ ){{1,2}}?)(?:, |named |called |is named |is called )?{quoted}\b"
        rf"|\b{quoted} (?:is |, )?{article} ([a-z]+(?: [a-z]+)?)",
        " ".join(dialog),
    )
    return (said[1] or said[2]).strip() if said else ""
