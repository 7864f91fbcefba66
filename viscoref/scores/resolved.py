"""The score of what `resolve` gives: an F1 over pronouns. docs/scores.md gives the rule."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog, Pronoun
from viscoref.english.analysis import Span
from viscoref.scores.coref import judge_links
from viscoref.scores.intervals import Tally, ratio_interval, score

# The antecedents of each pronoun that is linked, by its word.
Links = Mapping[int, Sequence[Span]]

_MIN_OVERLAP = 0.5


class Counts(NamedTuple):
    """Of one dialog."""

    correct: int
    predicted: int
    gold: int

    @property
    def tally(self) -> Tally:
        return 2 * self.correct, self.predicted + self.gold


def f1_scores(each: Sequence[Counts]) -> dict[str, Any]:
    tallies = [one.tally for one in each]
    return {
        "f1": score(tallies),
        "precision": score([(one.correct, one.predicted) for one in each]),
        "recall": score([(one.correct, one.gold) for one in each]),
        "f1_interval": ratio_interval(tallies),
    }


def count_resolved(dialog: CorefDialog, links: Links) -> Counts:
    pronouns = dialog.pronouns or []
    linked = [one for one in pronouns if links.get(one.word)]
    correct = sum(all(_is_right(dialog, one, phrase) for phrase in links[one.word]) for one in linked)
    return Counts(correct, len(linked), sum(bool(_earlier_antecedents(one)) for one in pronouns))


def links_in(dialog: CorefDialog, prediction: CorefPrediction) -> Links:
    """For a system that gives clusters and no confidence."""
    return {one.word: strict.correct + strict.wrong for one, _, strict in judge_links(dialog, prediction)}


def _earlier_antecedents(pronoun: Pronoun) -> list[Span]:
    return [span for span in pronoun.antecedents if span[1] < pronoun.word]


def _is_right(dialog: CorefDialog, pronoun: Pronoun, phrase: Span) -> bool:
    """Labellers differ on a phrase's bounds, so it stands for the labelled phrase that it overlaps most."""

    def text(span: Span) -> str:
        return " ".join(dialog.words[span[0] : span[1] + 1]).lower()

    right = _earlier_antecedents(pronoun)
    closest = max([*right, *pronoun.candidates], key=lambda span: _overlap(span, phrase), default=phrase)
    # Labellers also miss some of a phrase's repeats.
    return text(phrase) in map(text, right) or (
        closest in right and _overlap(closest, phrase) >= _MIN_OVERLAP
    )


def _overlap(one: Span, other: Span) -> float:
    """Intersection over union, in words."""
    shared = min(one[1], other[1]) - max(one[0], other[0]) + 1
    return max(shared, 0) / (max(one[1], other[1]) - min(one[0], other[0]) + 1)
