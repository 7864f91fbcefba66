"""From the pointer's scores to each pronoun's phrases. It needs no torch."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viscoref.corpora.labelled_texts import LabelledText, Place
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import Turn
from viscoref.english.naming import droppable
from viscoref.models.coref.pointer.windows import Window, WindowMaker

Logits = NDArray[np.float32]
# A window's `Scores`, as arrays.
WindowScorer = Callable[[Window], Sequence[Logits]]
_NO_PHRASE = (PronounType.UNLISTED, PronounType.NON_REFERENTIAL)
# Spans less likely than this add nothing to a confidence that is worth looking up their text for.
_NEGLIGIBLE = 1e-3
# Odds of two to one, since a lost word costs as much as two needless ones.
_SPARE_LOGIT = 0.7
_WORD = re.compile(r"\S+")


class Choice(NamedTuple):
    pronoun: Place
    type: PronounType
    antecedents: list[Place]  # the one to name it by, and then the others, likeliest first
    confidence: float
    spare: Sequence[Place] = ()  # the words of the first antecedent that its name can do without


class Pointer(NamedTuple):
    maker: WindowMaker
    score: WindowScorer

    def choose(
        self, turns: Sequence[Turn], pronouns: Sequence[Place], threshold: float = 0.0
    ) -> list[Choice]:
        """`threshold` is the least probability of an antecedent after the first.

        Each window is scored alone, so a dialog's result never depends on what else is being resolved.
        """
        chosen: dict[Place, Choice] = {}
        for window in self.maker.windows(turns, pronouns):
            for pronoun, *scores in zip(window.pronouns, window.candidates, *self.score(window), strict=True):
                found = _choice(turns, window, pronoun, threshold, *scores)
                if found.antecedents and (earlier := chosen.get(found.antecedents[0])):
                    found = earlier._replace(
                        pronoun=pronoun, confidence=found.confidence * earlier.confidence
                    )
                chosen[pronoun] = found._replace(
                    antecedents=[one for one in found.antecedents if one not in chosen]
                )
        return list(chosen.values())


def judged_choices(pointer: Pointer, texts: Iterable[LabelledText]) -> Iterator[tuple[Choice, bool]]:
    """The choice for each labelled pronoun, and whether its first phrase, or its having none, is right."""
    for text in texts:
        choices = pointer.choose(text.turns, [one.pronoun for one in text.labels])
        for choice, label in zip(choices, text.labels, strict=True):
            yield choice, label.accepts(next(iter(choice.antecedents), None), text.turns)


def _choice(
    turns: Sequence[Turn],
    window: Window,
    pronoun: Place,
    threshold: float,
    candidates: NDArray[np.bool_],
    no_phrase: Logits,
    choice: Logits,
    chain: Logits,
    spare: Logits,
) -> Choice:
    cells = np.argwhere(candidates)
    logits = np.concatenate([no_phrase, choice[candidates]])
    unlinked, linked = np.split(np.exp(logits - np.logaddexp.reduce(logits)), [len(_NO_PHRASE)])
    likely = {
        window.place_of(*cells[one]): float(linked[one]) for one in np.flatnonzero(linked > _NEGLIGIBLE)
    }
    if likely:
        in_chain = np.exp(-np.logaddexp(0, -chain[candidates]))
        best = max(likely, key=likely.__getitem__)
        phrases = {best: 1.0}
        for one in sorted(np.flatnonzero(in_chain > 0.5), key=lambda one: -in_chain[one]):
            if not any(map((place := window.place_of(*cells[one])).overlaps, phrases)):
                phrases[place] = float(in_chain[one])
        # The softmax is shared out among a thing's mentions, and among their possible first words.
        ends, texts = {one[::2] for one in phrases}, {one.text_in(turns).lower() for one in phrases}
        confidence = sum(
            share for one, share in likely.items() if one[::2] in ends or one.text_in(turns).lower() in texts
        )
        if confidence > unlinked.max():
            antecedents = [one for one, probability in phrases.items() if probability >= threshold]
            needless = _spare_words(turns, window, best, spare)
            return Choice(pronoun, PronounType.LISTED, antecedents, min(confidence, 1.0), needless)
    return Choice(pronoun, _NO_PHRASE[unlinked.argmax()], [], float(unlinked.max()))


def _spare_words(turns: Sequence[Turn], window: Window, phrase: Place, logits: Logits) -> list[Place]:
    """A word is spare if all its subwords are, but a phrase never loses every word."""
    last, before = window.cell_of(phrase) or (-1, 0)
    needed = [
        window.subwords[at].place for at in range(last - before, last + 1) if logits[at] <= _SPARE_LOGIT
    ]
    words = _WORD.finditer(turns[phrase.turn].text, phrase.start, phrase.end)
    places = [Place(phrase.turn, *word.span()) for word in words]
    is_spare = [bool(needed) and not any(map(one.overlaps, needed)) for one in places]
    return (
        list(compress(places, droppable([one.text_in(turns) for one in places], is_spare))) if places else []
    )
