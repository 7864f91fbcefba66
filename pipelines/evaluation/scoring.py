"""Scoring a system, model or baseline, into an evaluation folder: scores.json and details/."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.corpora.predictions import (
    CorefPrediction,
    RankedRound,
    write_coref_predictions,
    write_ranks,
)
from viscoref.corpora.records import OPTION_COUNT, CorefDialog, Dialog
from viscoref.corpora.tables import DIALOGS, RELEVANCE
from viscoref.scores.coref import count_links, link_scores, link_tally, type_accuracy
from viscoref.scores.intervals import ratio_interval
from viscoref.scores.ranking import rank_tally, score_ranks, true_ranks
from viscoref.scores.subsets import has_pronoun, subset_scores


def score_resolver(
    dialogs: Sequence[CorefDialog], predictions: Sequence[CorefPrediction], details: Path, protocol: str
) -> dict[str, Any]:
    each = [count_links([dialog], [found]) for dialog, found in zip(dialogs, predictions, strict=True)]
    counts = sum(each, Counter())
    scores = link_scores(counts)
    write_coref_predictions(details / f"{protocol}.jsonlines", predictions)
    write_json(details / f"{protocol}-links.json", scores)
    tallies = [link_tally(one) for one in each]
    write_json(details / f"{protocol}-tallies.json", tallies)
    parts = ("discussed", "not_discussed", "strict")
    return {
        **{name: scores["overall"][name] for name in ("f1", "precision", "recall")},
        "f1_interval": ratio_interval(tallies),
        **{f"{group}_f1": scores[group]["f1"] for group in parts},
        **{
            f"{group}_f1_interval": ratio_interval([link_tally(one, group) for one in each])
            for group in parts
        },
        "type_accuracy": type_accuracy(counts),
        "type_accuracy_interval": ratio_interval([(one["type/correct"], one["type/gold"]) for one in each]),
    }


def ranking_dialogs(options: Path) -> list[Dialog]:
    dialogs = list(DIALOGS.read_folder(options / "val"))
    if not dialogs:
        raise InputError("the ranker is scored on visdial_1.0_val.json; add it, or set run.dialog to []")
    return dialogs


def score_ranker(
    dialogs: Sequence[Dialog], ranked: Sequence[list[RankedRound]], ingested: Path, details: Path
) -> tuple[dict[str, Any], list[dict[str, float]]]:
    """The scores, and recall at each rank. `ranked` has a list for each dialog."""
    rounds = list(chain.from_iterable(ranked))
    scores = score_ranks(dialogs, rounds, RELEVANCE.read_folder(ingested / "relevance" / "val"))
    each = [true_ranks([dialog], found) for dialog, found in zip(dialogs, ranked, strict=True)]
    tallies = [rank_tally(ranks) for ranks in each]
    asked = (list(compress(ranks, has_pronoun(dialog))) for dialog, ranks in zip(dialogs, each, strict=True))
    write_json(details / "mrr-tallies.json", tallies)
    write_json(details / "pronoun_rounds-tallies.json", [rank_tally(ranks) for ranks in asked])
    write_ranks(details / "ranks.json", rounds)
    ranks = list(chain.from_iterable(each))
    recall = [
        {"k": k, "recall": 100 * sum(rank <= k for rank in ranks) / len(ranks)}
        for k in range(1, OPTION_COUNT + 1)
    ]
    return {
        **scores,
        "mrr_interval": ratio_interval(tallies),
        "subsets": subset_scores(dialogs, each),
    }, recall
