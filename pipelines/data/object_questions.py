"""Questions about pictures, each labelled with the classes that its pronoun may stand for.

VisPro and VD-Ref label some. VisDial labels the rest, by a caption or a noun that the question then lacks.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from viscoref.corpora.labelled_texts import LabelledText
from viscoref.corpora.records import Dialog, PronounType
from viscoref.english.analysis import Span
from viscoref.english.pronouns import REFERENTS
from viscoref.english.tagged import Tagged, tagged
from viscoref.models.coref.object_choice import UNDETECTED, Question
from viscoref.resolving.boxes.descriptions import GROUPS, LIVING, PERSON, PHOTOGRAPHS, SCENES, classes_named
from viscoref.resolving.picture_names import question_at

# A caption's first phrase is what people mostly ask about.
_WEIGHT_OF_A_LATER_PHRASE = 0.4
_STAND_INS = {"person": ("he", "his"), "thing": ("it", "its"), "several": ("they", "their")}
_NO_THINGS = {*PHOTOGRAPHS, "weather", "day", "time", "daytime", "nighttime", "night", "color", "close"}
# These name no class, though the detector may well have found the thing.
_VAGUE = {"food", "meal", "dish", "plate", "tray", "dessert", "pastries", "fruit", "fruits", "vegetables"}
_PLACES = {*SCENES, "street", "road", "field", "beach", "farm", "home", "house", "court", "setting"}


class Example(NamedTuple):
    picture: str
    question: Question
    is_thing: bool | None  # None if that is unknown
    classes: Mapping[int, float]  # each with its weight; empty if they are unknown
    is_natural: bool = True  # as against one in which a pronoun took a noun's place
    is_salient: bool = True  # as the things are that people ask about without naming them


class _Phrase(NamedTuple):
    span: Span
    noun: str
    classes: frozenset[int]
    is_plural: bool

    @property
    def kinds(self) -> list[str]:
        """Of the pronouns that may stand for it, the usual one first."""
        if self.is_plural:
            return ["several"]
        return ["person"] if self.classes == PERSON else ["thing", *["person"] * bool(self.classes & LIVING)]


def labelled_examples(text: LabelledText) -> Iterator[Example]:
    for label in (one for one in text.labels if one.type != PronounType.UNLISTED):
        turn, written = text.turns[label.pronoun.turn], label.pronoun.text_in(text.turns).lower()
        if turn.role != "question" or written not in REFERENTS or not text.picture:
            continue
        named = {one: _phrases(tagged(one.text_in(text.turns)))[:1] for one in label.antecedents}
        is_thing = bool(named) and not any(one.noun in _NO_THINGS for own in named.values() for one in own)
        in_caption = [one for place, own in named.items() if is_thing and not place.turn for one in own]
        classes = dict.fromkeys(in_caption[0].classes or [UNDETECTED], 1.0) if in_caption else {}
        yield Example(text.picture, question_at(turn.text, label.pronoun[1:]), is_thing, classes)


def visdial_examples(dialog: Dialog) -> Iterator[Example]:
    """A pronoun is taken to stand for a thing of the caption, until the questions turn to something else."""
    caption = _caption_phrases(tagged(dialog.caption))
    if caption and caption[0].noun in _VAGUE:
        return
    shown = {one for phrase in caption for one in phrase.classes}
    topics = {kind: _caption_classes(caption, kind) for kind in _STAND_INS}
    for round_ in dialog.rounds:
        words = tagged(round_.question)
        first = next((at for at, word in enumerate(words.words) if word in REFERENTS), len(words.words))
        phrases, is_denied = _phrases(words), (round_.answer or "").lower().startswith("no")
        definite = [one for one in phrases if words.words[one.span[0]] == "the"]
        for phrase in definite if is_denied else phrases:
            if phrase.span[1] < first and phrase.noun not in _NO_THINGS:
                topics |= dict.fromkeys(phrase.kinds, dict.fromkeys(phrase.classes & shown, 1.0))
        if not (kind := REFERENTS.get(words.word(first))):
            yield from _without_noun(dialog.picture, words, definite[0], caption) if definite else ()
            continue
        question = question_at(words.text, words.places[first])
        # "Is it a busy street" and "is it a boy" themselves say what they are about.
        said = next((one for one in phrases if _says_what_it_is(words, first, one)), None)
        if said and said.noun in _PLACES | _NO_THINGS:
            yield Example(dialog.picture, question, False, {})
        elif classes := dict.fromkeys(said.classes & shown if said else (), 1.0):
            yield Example(dialog.picture, question, True, classes)
        elif topics[kind]:
            yield Example(dialog.picture, question, None if words.word(first) == "it" else True, topics[kind])


def _caption_phrases(words: Tagged) -> list[_Phrase]:
    """A caption such as "a pile of oranges" is about the oranges."""
    phrases = (one for one in _phrases(words) if one.noun not in _NO_THINGS)
    return [one for one in phrases if one.classes or words.word(one.span[1] + 1) != "of"]


def _says_what_it_is(words: Tagged, pronoun: int, phrase: _Phrase) -> bool:
    between = words.words[pronoun + 1 : phrase.span[0]]
    if words.words[pronoun] != "it" or phrase.span[0] < pronoun:
        return False
    return between in (["is"], ["'s"], ["look", "like"], ["appear", "to", "be"]) or (
        not between and words.word(pronoun - 1) == "is"
    )


def _caption_classes(caption: list[_Phrase], kind: str) -> dict[int, float]:
    weights: dict[int, float] = {}
    for number, phrase in reversed(list(enumerate(caption))):
        # "They" is often one person, or the two of "a man and a woman".
        if kind in phrase.kinds or (kind == "several" and (phrase.classes == PERSON or not number)):
            classes = phrase.classes or frozenset([UNDETECTED] * (not number))
            weights |= dict.fromkeys(classes, _WEIGHT_OF_A_LATER_PHRASE if number else 1.0)
        elif kind == "thing" and phrase.classes != PERSON:  # "is it ripe", of "a bunch of bananas"
            weights |= dict.fromkeys(phrase.classes, _WEIGHT_OF_A_LATER_PHRASE)
    return weights or ({UNDETECTED: 1.0} if kind == "thing" else {})


def _without_noun(picture: str, words: Tagged, phrase: _Phrase, caption: list[_Phrase]) -> Iterator[Example]:
    """As "is it ripe" from "is the banana ripe"."""
    first, last = phrase.span
    pronoun = _STAND_INS[phrase.kinds[0]][words.tags[last] == "POS"]
    question = Question(pronoun, words.words[:first], words.words[last + 1 :])
    if words.word(last + 1) in ("of", "and"):
        return
    if phrase.noun in _NO_THINGS:
        if first == 1:  # "are there people in it" is rarely about the photograph
            yield Example(picture, question, False, {}, is_natural=False)
    elif phrase.noun not in (*_PLACES, "sky", "sun"):
        is_subject = [phrase.noun] == [one.noun for one in caption[:1]]
        is_salient = is_subject or any(phrase.classes & one.classes for one in caption)
        classes = dict.fromkeys(phrase.classes or [UNDETECTED] * is_subject, 1.0)
        yield Example(picture, question, True, classes, is_natural=False, is_salient=is_salient)


def _phrases(words: Tagged) -> list[_Phrase]:
    found = []
    for first, last in words.phrases:
        own = words.words[first : last + (words.tags[last] != "POS")]
        # The tagger takes the verbs of "a train rolls" and "a man surfing" for nouns.
        is_verb = own[-1].endswith("ing") or (own[0] in ("a", "an") and own[-1].endswith("s"))
        if is_verb and own[1:] and classes_named(own[:-1]) and not classes_named(own):
            own, last = own[:-1], last - 1
        tag, classes = words.tags[first + len(own) - 1], classes_named(own)
        if classes or tag.startswith("NN"):
            found.append(_Phrase((first, last), own[-1], classes, tag.endswith("S") or own[-1] in GROUPS))
    return found
