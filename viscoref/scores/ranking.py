"""The VisDial challenge's scores."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from viscoref.core.errors import InputError
from viscoref.corpora.predictions import RankedRound
from viscoref.corpora.records import Dialog
from viscoref.corpora.visdial import Relevance
from viscoref.scores.intervals import Tally

RECALL_RANKS = (1, 5, 10)


def ranks_from(scores: ArrayLike, option_ids: Sequence[int]) -> list[int]:
    """Return each option's rank, from 1. String ids break ties, so the options' order has no effect."""
    order = np.lexsort((np.asarray(option_ids), -np.asarray(scores, dtype=np.float64)))
    return [int(rank) for rank in np.argsort(order) + 1]


def true_ranks(dialogs: Iterable[Dialog], ranked: Iterable[RankedRound]) -> list[int]:
    given = {(found.picture, found.round_id): found.ranks for found in ranked}
    ranks = []
    for dialog in dialogs:
        for round_id, round_ in enumerate(dialog.rounds, 1):
            found = given.pop((dialog.picture, round_id), None)
            if round_.true_option is None:
                continue
            if found is None:
                raise InputError(
                    f"round {round_id} of image_id {dialog.picture} has no ranks; rank every round"
                )
            ranks.append(found[round_.true_option])
    if given:
        picture, round_id = min(given)
        raise InputError(f"round {round_id} of image_id {picture} is ranked, but the gold file lacks it")
    return ranks


def rank_tally(ranks: Sequence[int]) -> Tally:
    """One dialog's contribution to the numerator and the denominator of MRR."""
    return sum(1 / rank for rank in ranks), len(ranks)


def rank_scores(rank_counts: Counter[int]) -> dict[str, float]:
    """Compute MRR, recall at k and mean rank from the number of true answers at each rank."""
    if not rank_counts:
        raise InputError("no round has both options and a true answer; score against a labelled file")
    ranks = np.array(sorted(rank_counts.elements()))
    return {
        "mrr": float(100 * np.mean(1 / ranks)),
        **{f"r_at_{k}": float(100 * np.mean(ranks <= k)) for k in RECALL_RANKS},
        "mean_rank": float(np.mean(ranks)),
    }


def round_ndcg(relevance: Sequence[float], ranks: Sequence[int]) -> float:
    gains, cut_off = np.array(relevance), np.count_nonzero(relevance)
    discount = 1 / np.log2(np.arange(2, cut_off + 2))
    ideal = np.sort(gains)[::-1][:cut_off] @ discount
    return float(gains[np.argsort(ranks)][:cut_off] @ discount / ideal)


def ndcg(relevances: Iterable[Relevance], ranked: Iterable[RankedRound]) -> float | None:
    """The mean NDCG over the ranked rounds that have a relevant option, or None if there are none."""
    values = ndcg_values(relevances, ranked)
    return float(100 * np.mean(values)) if values else None


def ndcg_values(relevances: Iterable[Relevance], ranked: Iterable[RankedRound]) -> list[float]:
    given = {(found.picture, found.round_id): found.ranks for found in ranked}
    return [
        round_ndcg(label.relevance, given[label.picture, label.round_id])
        for label in relevances
        if (label.picture, label.round_id) in given and any(label.relevance)
    ]


def score_ranks(
    dialogs: Iterable[Dialog], ranked: Sequence[RankedRound], relevances: Iterable[Relevance]
) -> dict[str, float | None]:
    return {**rank_scores(Counter(true_ranks(dialogs, ranked))), "ndcg": ndcg(relevances, ranked)}
