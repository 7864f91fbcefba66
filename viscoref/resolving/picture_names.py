"""Naming a pronoun by an object in the picture, where no text names it."""

import re
from collections.abc import Sequence

from viscoref.corpora.coco import CLASS_IDS, CLASS_NAMES
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import pictures_in_view
from viscoref.english.analysis import Span
from viscoref.english.naming import Name
from viscoref.english.other_pronouns import OTHER_ONE, READ_AS
from viscoref.english.plurals import plural_of
from viscoref.english.pronoun_uses import reason_to_keep
from viscoref.english.pronouns import Unchanged
from viscoref.english.tagged import tagged
from viscoref.models.coref.object_choice import UNDETECTED, ObjectChooser, Question
from viscoref.resolving.boxes.descriptions import PERSON, classes_named
from viscoref.resolving.links import DialogInput, Link, Seen
from viscoref.resolving.rewriter import referent_of

_REACH = 10  # words, on each side of the pronoun
_MIN_CONFIDENCE = 0.5
# Where people don't say COCO's name. No name tells more of a person than that it is one.
_NOUNS = {
    "dining table": "table",
    "potted plant": "plant",
    "sports ball": "ball",
    "cell phone": "phone",
    "tv": "TV",
    "skis": "pair of skis",
    "scissors": "pair of scissors",
}
_OWN_PLURALS = ("broccoli", "skis", "scissors")
_ASKS_WHAT_IT_IS = re.compile(
    r"\bwhat (?:(?:is|are|'s) _|_ (?:is|are))(?: exactly| called)?(?: ,|$)"
    r"|\b(?:what|which) (?:\w+ of )?(?:animal|fruit|vegetable|food|vehicle|object|thing)s? (?:is|are) _"
)
_SAYS_WHAT_IT_IS = re.compile(
    r"(?:\b(?:is|are) _|_ (?:is|are|'s|'re)) (?:not )?(?:an? (.+?)|(\w+s))(?: or | ,|$)"
)


def with_picture_names(
    links: Sequence[Link], dialog: DialogInput, chooser: ObjectChooser, min_confidence: float | None
) -> list[Link]:
    """A question's pronoun gets the chooser's object, and an answer's that of its question."""
    in_view = pictures_in_view(dialog.turns)
    least = _MIN_CONFIDENCE if min_confidence is None else min_confidence
    asked: dict[tuple[int, str], tuple[int, float] | None] = {}

    def named(link: Link) -> Link:
        number, written = link.pronoun.turn, link.pronoun.text.lower()
        pictures = [dialog.detected[one].regions for one in in_view[number] if one in dialog.detected]
        if link.antecedents or not pictures or written == OTHER_ONE:
            return link
        turn, kind = dialog.turns[number], referent_of(written)
        words, is_empty = tagged(turn.text), link.type == PronounType.NON_REFERENTIAL
        if reason_to_keep(words, words.index_at(link.pronoun.start)) in ("not_a_pronoun", "quoted"):
            return link._replace(object_class=UNDETECTED)
        question = question_at(turn.text, (link.pronoun.start, link.pronoun.end))
        if turn.role == "answer" and not turn.pictures:
            chosen = None if is_empty else asked.get((number - 1, kind))
        else:
            refers = 1 - link.confidence if is_empty else link.confidence
            chosen = asked[number, kind] = chooser.choose(question, pictures, refers)
        if chosen is None:
            return link._replace(object_class=UNDETECTED)
        object_class, confidence = chosen
        doubt: Unchanged | None = "low_confidence" if confidence < least else None
        reason = "set_phrase" if _is_about_what_it_is(question, object_class) else doubt
        seen = Seen(_name(object_class, kind == "several"), reason)
        return link._replace(
            type=PronounType.UNLISTED, object_class=object_class, confidence=confidence, seen=seen
        )

    return list(map(named, links))


def question_at(text: str, pronoun: Span) -> Question:
    words, word = tagged(text), text[slice(*pronoun)].lower()
    index = words.index_at(pronoun[0])
    near = range(max(index - _REACH, 0), min(index + 1 + _REACH, len(words.words)))
    own = [one for one in near if words.sentence_start(one) == words.sentence_start(index)]
    own = [one for one in own if words.words[one] not in "?!."]
    before = [words.words[one] for one in own if one < index]
    after = [words.words[one] for one in own if one > index]
    return Question(READ_AS.get(word, [word])[0], before, after)


def _name(object_class: int, is_plural: bool) -> Name:
    label = CLASS_NAMES[object_class]
    noun = _NOUNS.get(label, label)
    if not is_plural:
        return Name(f"the {noun}", "one")
    plural = label if label in _OWN_PLURALS else plural_of(noun)
    return Name(f"the {plural}", "several")


def _is_about_what_it_is(question: Question, object_class: int) -> bool:
    """A name makes nonsense of "what is it?" and "is it a cat?". "Is it a black cat?" takes a cat's."""
    sentence = " ".join([*question.before, "_", *question.after])
    said = _SAYS_WHAT_IT_IS.search(sentence) if question.pronoun in ("it", "they") else None
    noun = (said[1] or said[2]) if said else ""
    classes = classes_named(noun.split()) - PERSON if noun else frozenset()
    is_described = " " in noun and noun not in CLASS_IDS
    says_its_class = bool(classes) and not (is_described and object_class in classes)
    return says_its_class or bool(_ASKS_WHAT_IT_IS.search(sentence))
