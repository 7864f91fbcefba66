"""What the pictures add: a model's scores on the same dialogs with and without them."""

import re
from collections.abc import Sequence
from typing import Any

from viscoref.corpora.predictions import CorefPrediction, RankedRound
from viscoref.corpora.records import CorefDialog, Dialog
from viscoref.scores.coref import count_links, link_tally
from viscoref.scores.intervals import Tally, paired_difference, score
from viscoref.scores.ranking import rank_tally, true_ranks

# The first that matches decides, so "is the photo in color" asks for yes or no.
_KINDS = {
    "count": re.compile(r"\bhow many\b"),
    "yes_no": re.compile(
        r"^(?:(?:and|so|ok|okay),? )?"
        r"(?:is|are|was|were|do|does|did|can|could|has|have|would|will|any\w*)(?:n't)?\b"
        r"(?!.*\b(?:or|what)\b)"
    ),
    "colour": re.compile(r"\b(?:what|which)\b.*\bcolou?rs?\b|^colou?rs? of\b"),
}
QUESTION_KINDS = ("colour", "count", "yes_no", "other")


def question_kind(question: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(question.lower())), "other")


def resolver_gain(
    dialogs: Sequence[CorefDialog], seeing: Sequence[CorefPrediction], blind: Sequence[CorefPrediction]
) -> dict[str, Any]:
    """F1 of all links, and of those to phrases that only the caption has."""
    counts = [
        [count_links([dialog], [found]) for dialog, found in zip(dialogs, predictions, strict=True)]
        for predictions in (seeing, blind)
    ]
    return {"dialogs": len(dialogs)} | {
        name: _gain(*([link_tally(one, group) for one in side] for side in counts))
        for name, group in (("all", "overall"), ("not_discussed", "not_discussed"))
    }


def ranker_gain(
    dialogs: Sequence[Dialog], seeing: Sequence[list[RankedRound]], blind: Sequence[list[RankedRound]]
) -> dict[str, Any]:
    """MRR of all rounds, and of each kind of question that occurs."""
    kinds = [
        [question_kind(one.question) for one in dialog.rounds if one.true_option is not None]
        for dialog in dialogs
    ]
    ranks = [
        [true_ranks([dialog], found) for dialog, found in zip(dialogs, ranked, strict=True)]
        for ranked in (seeing, blind)
    ]

    def tallies(side: list[list[int]], wanted: str) -> list[Tally]:
        return [
            rank_tally([rank for rank, kind in zip(own, asked, strict=True) if wanted in (kind, "all")])
            for own, asked in zip(side, kinds, strict=True)
        ]

    gains: dict[str, Any] = {"dialogs": len(dialogs)}
    for name in ("all", *QUESTION_KINDS):
        ours, theirs = (tallies(side, name) for side in ranks)
        if rounds := sum(whole for _, whole in ours):
            gains[name] = _gain(ours, theirs) | {"rounds": rounds}
    return gains


def _gain(seeing: Sequence[Tally], blind: Sequence[Tally]) -> dict[str, float]:
    return {"with": score(seeing), "without": score(blind), **paired_difference(seeing, blind)}
