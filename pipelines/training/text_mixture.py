"""The pointer's endless stream of examples: many corpora, each with its share, typed as people type."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import get_args

from viscoref.core.files import seed_from
from viscoref.corpora.labelled_texts import Label, LabelledText, Place
from viscoref.dialogs.turns import Role, Turn
from viscoref.pipelines.training.order import shuffled_index

# An excerpt of a long text reaches back about this many characters from its label, or to the antecedent.
_USUAL_CHARACTERS, _MOST_CHARACTERS = 500, 1600
_WHOLE_CHARACTERS = 2400
_LOWER_CASE, _CAPITALS, _ENDS_EARLY, _AFTER_ANOTHER = 0.12, 0.5, 0.4, 0.12


class TextMixture:
    def __init__(
        self, corpora: Mapping[str, Sequence[LabelledText]], shares: Mapping[str, float], seed: int
    ) -> None:
        self._seed = seed
        # A long text comes up once for each excerpt's worth of it.
        self._texts = {
            name: [text for text in texts if text.labels for _ in range(_excerpt_count(text))]
            for name, texts in corpora.items()
        }
        shares = {name: share for name, share in shares.items() if share and self._texts.get(name)}
        counts = {name: max(round(1000 * share / sum(shares.values())), 1) for name, share in shares.items()}
        # One round of turns, in which each corpus comes up evenly.
        self._round = sorted(
            ((place + 0.5) / count, name, place, count)
            for name, count in counts.items()
            for place in range(count)
        )

    def __bool__(self) -> bool:
        return bool(self._round)

    def at(self, position: int) -> LabelledText:
        (name, source), rng = self._source(position), Random(seed_from(self._seed, position))
        text = _excerpt(source, rng)
        if name == "chats" and rng.random() < _AFTER_ANOTHER and text.turns[0].role == "question":
            text = _after(rng.choice(self._texts[name]), text)  # a change of topic
        return replace(text, turns=_retyped(text.turns, rng))

    def sources(self, count: int) -> list[LabelledText]:
        """The texts that the first `count` examples are made from. Any of the chats may open another."""
        drawn = (self._source(position)[1] for position in range(count if self else 0))
        return [*{id(one): one for one in drawn}.values(), *self._texts.get("chats", [])]

    def _source(self, position: int) -> tuple[str, LabelledText]:
        rounds, offset = divmod(position, len(self._round))
        _, name, place, count = self._round[offset]
        texts = self._texts[name]
        return name, texts[shuffled_index(rounds * count + place, (len(texts),), self._seed)[1]]


def _excerpt_count(text: LabelledText) -> int:
    length = sum(len(turn.text) for turn in text.turns)
    return 1 if length <= _WHOLE_CHARACTERS else length // _USUAL_CHARACTERS


def _excerpt(text: LabelledText, rng: Random) -> LabelledText:
    label, first, last = rng.choice(text.labels), 0, text.labels[-1].pronoun.turn + 1
    if _excerpt_count(text) > 1:
        first = last = label.pronoun.turn
        nearest, length = max(label.antecedents, default=label.pronoun).turn, len(text.turns[last].text)
        while first and length < (_MOST_CHARACTERS if first > nearest else _USUAL_CHARACTERS):
            first -= 1
            length += len(text.turns[first].text)
    elif rng.random() < _ENDS_EARLY:
        last = label.pronoun.turn  # as a chat does while it is going on
    labels = [_moved(one, -first) for one in text.labels if first <= one.pronoun.turn <= last]
    return replace(text, turns=text.turns[first : last + 1], labels=labels)


def _after(earlier: LabelledText, text: LabelledText) -> LabelledText:
    labels = [_moved(one, len(earlier.turns)) for one in text.labels]
    return replace(text, turns=[*earlier.turns, *text.turns], labels=[*earlier.labels, *labels])


def _moved(label: Label, turns: int) -> Label:
    def moved(places: Sequence[Place]) -> list[Place]:
        return [one._replace(turn=one.turn + turns) for one in places]

    [pronoun], *phrases = map(moved, ([label.pronoun], label.antecedents, label.names, label.spare))
    return Label(pronoun, label.type, *phrases)


def _retyped(turns: Sequence[Turn], rng: Random) -> list[Turn]:
    """In another letter case. A lone turn also gets any role, since a user's lone text may have any."""
    draw = rng.random()
    if len(turns) == 1:
        turns = [replace(turns[0], role=rng.choice(get_args(Role)))]
    return [replace(one, text=_recased(one.text, draw)) for one in turns]


def _recased(text: str, draw: float) -> str:
    new = text.lower() if draw < _LOWER_CASE else text[:1].upper() + text[1:] if draw < _CAPITALS else text
    return new if len(new) == len(text) else text  # the labels' offsets must hold
