"""Tokenised documents and their labels, as text that someone might have typed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from viscoref.corpora.chats import is_phrase
from viscoref.corpora.labelled_texts import Label, LabelledText, Place
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.dialogs.turns import Role, Turn
from viscoref.english.analysis import Span
from viscoref.english.other_pronouns import READ_AS
from viscoref.english.pronouns import PRONOUNS

_JOINS_PREVIOUS = re.compile(r"[,.;:?!%)\]\u201d-]+|n['\u2019]t|['\u2019](?:s|re|m|ve|d|ll)", re.IGNORECASE)
_JOINS_NEXT = {"(", "[", "$", "\u201c", "-"}
# A monologue is cut into turns of about this many characters, so that a part of it can be taken.
_TURN_CHARACTERS = 300
_ANSWERERS = ("assistant", "system", "agent", "bot", "answer", "a")
_ENDS_CORE = {",", "(", ":", ";", "--", "\u2014", "\u2013", "who", "whom", "whose", "which", "that", "where"}
_PREPOSITIONS = {"in", "on", "at", "with", "for", "from", "to", "by", "about", "of"}
_MAX_CORE_WORDS = 8


def typed(dialog: CorefDialog) -> tuple[list[Turn], list[Place]]:
    """The dialog's turns, and the place of each of its words."""
    speakers = [one for one, words in zip(dialog.speakers, dialog.sentences, strict=True) if words]
    asker = next((one for one in speakers if one not in ("caption", *_ANSWERERS)), None)
    turns: list[Turn] = []
    places = []
    for speaker, words in zip(speakers, filter(None, dialog.sentences), strict=True):
        role: Role = "caption" if speaker == "caption" else "question" if speaker == asker else "answer"
        goes_on = turns and turns[-1].role == role and len(turns[-1].text) < _TURN_CHARACTERS
        text, previous = turns.pop().text if goes_on else "", ""
        for word in words:
            text += "" if not text or _JOINS_PREVIOUS.fullmatch(word) or previous in _JOINS_NEXT else " "
            places.append(Place(len(turns), len(text), len(text) + len(word)))
            text, previous = text + word, word
        turns.append(Turn(role, text))
    return turns, places


def words_at(places: Sequence[Place], phrase: Place) -> Span:
    """The first and the last of the words, with these places, that a phrase touches."""
    first = bisect_right(places, (phrase.turn, phrase.start), key=lambda one: (one.turn, one.end))
    return first, max(bisect_left(places, (phrase.turn, phrase.end)) - 1, first)


def from_pronoun_labels(dialog: CorefDialog) -> LabelledText:
    """For VisPro, which labels each pronoun with its type and its phrases."""
    turns, places = typed(dialog)
    labels = [
        Label(places[one.word], one.type, earlier)
        for one in dialog.pronouns or []
        if (earlier := _earlier(places, one.antecedents, one.word)) or one.type != PronounType.LISTED
    ]
    return LabelledText(dialog.key, turns, labels, dialog.picture)


def from_clusters(dialog: CorefDialog, marks_everything: bool) -> LabelledText:
    """Where everything that refers is marked, an unmarked "it" refers to nothing. Elsewhere it is unknown."""
    turns, places = typed(dialog)
    labels = _cluster_labels(dialog, places, marks_everything)
    return LabelledText(dialog.key, turns, list(labels), dialog.picture)


def _cluster_labels(dialog: CorefDialog, places: list[Place], marks_everything: bool) -> Iterator[Label]:
    words, marked = [word.lower() for word in dialog.words], set()
    for cluster in dialog.clusters or []:
        phrases = [span for span in cluster if is_phrase(dialog, span)]
        cores = [core for span in phrases if (core := _core(words, span))]
        for word in (first for first, last in cluster if first == last):
            marked.add(word)
            if words[word] not in PRONOUNS and words[word] not in READ_AS:
                continue
            if earlier := _earlier(places, cores, word):
                yield Label(places[word], PronounType.LISTED, earlier)
            elif marks_everything and not any(first < word for first, _ in phrases):
                yield Label(places[word], PronounType.UNLISTED)
    for word in range(len(words)):
        if marks_everything and words[word] == "it" and word not in marked:
            yield Label(places[word], PronounType.NON_REFERENTIAL)


def _earlier(places: list[Place], spans: Sequence[Span], word: int) -> list[Place]:
    return [
        places[first]._replace(end=places[last].end)
        for first, last in spans
        if last < word and places[first].turn == places[last].turn
    ]


def _core(words: list[str], span: Span) -> Span | None:
    """Some corpora take whole clauses into a mention, and nobody would repeat those in a pronoun's place."""
    first, last = span
    last = next((at - 1 for at in range(first + 1, last + 1) if words[at] in _ENDS_CORE), last)
    if last - first >= _MAX_CORE_WORDS:
        last = next((at - 1 for at in range(first + 1, last + 1) if words[at] in _PREPOSITIONS), last)
    last -= last > first and words[last] in ("'s", "\u2019s", "'", "\u2019")
    return (first, last) if last - first < _MAX_CORE_WORDS else None
