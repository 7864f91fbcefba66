"""The three scores of the CoNLL-2012 shared task: MUC, B-cubed and CEAF-e. docs/scores.md gives the rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from viscoref.core.errors import InputError
from viscoref.corpora.documents import Document, disjoint_clusters
from viscoref.english.analysis import Span
from viscoref.scores.coref import check_same_dialogs
from viscoref.scores.intervals import Tally, score
from viscoref.scores.muc import Clusters, links_kept

MEASURES = ("muc", "b_cubed", "ceaf_e")


class Tallies(NamedTuple):
    precision: Tally
    recall: Tally


def tally_documents(
    golds: Sequence[Document], predictions: Sequence[Document], singletons: bool
) -> list[dict[str, Tallies]]:
    """Each gold document's tallies, by measure."""
    golds, predictions = _keyed_like(golds, predictions), _keyed_like(predictions, golds)
    by_key = {one.key: one for one in predictions}
    check_same_dialogs({one.key for one in golds}, by_key.keys())

    def clusters(document: Document) -> list[list[Span]]:
        return [one for one in disjoint_clusters(document.clusters or []) if singletons or len(one) > 1]

    for gold in golds:
        _check_same_text(gold, by_key[gold.key])
    return [tally_clusters(clusters(gold), clusters(by_key[gold.key])) for gold in golds]


def tally_clusters(key: Clusters, response: Clusters) -> dict[str, Tallies]:
    """One document's tallies. Each side's clusters must be disjoint, and not empty."""
    column_of = {mention: column for column, cluster in enumerate(response) for mention in cluster}
    shared = Counter(
        (row, column_of[mention])
        for row, cluster in enumerate(key)
        for mention in cluster
        if mention in column_of
    )
    similarity = np.zeros((len(key), len(response)))
    precise = recalled = 0.0
    for (row, column), count in shared.items():
        precise += count**2 / len(response[column])
        recalled += count**2 / len(key[row])
        similarity[row, column] = 2 * count / (len(key[row]) + len(response[column]))
    aligned = float(similarity[linear_sum_assignment(similarity, maximize=True)].sum())
    return {
        "muc": Tallies(links_kept(response, key), links_kept(key, response)),
        "b_cubed": Tallies((precise, sum(map(len, response))), (recalled, sum(map(len, key)))),
        "ceaf_e": Tallies((aligned, len(response)), (aligned, len(key))),
    }


def cluster_scores(each: Sequence[dict[str, Tallies]], ratio: Any = score) -> dict[str, Any]:
    """Sum over the documents before dividing, as CoNLL's scorer does.

    `ratio` turns tallies into a score, or into an array of scores such as a bootstrap's.
    """
    scores: dict[str, Any] = {}
    for measure in MEASURES:
        precision = ratio([one[measure].precision for one in each])
        recall = ratio([one[measure].recall for one in each])
        total = precision + recall
        f1 = 2 * precision * recall / (total + (total == 0))
        scores[measure] = {"precision": precision, "recall": recall, "f1": f1}
    return scores | {"conll_f1": sum(scores[measure]["f1"] for measure in MEASURES) / len(MEASURES)}


def _keyed_like(documents: Sequence[Document], others: Sequence[Document]) -> list[Document]:
    """Other tools call the first part of a CoNLL document "name_0" in JSON Lines."""
    unmatched = {one.key for one in others} - {one.key for one in documents}
    return [
        replace(one, key=f"{one.key}_0") if one.title == (one.key, 0) and f"{one.key}_0" in unmatched else one
        for one in documents
    ]


def _check_same_text(gold: Document, predicted: Document) -> None:
    if None not in (gold.length, predicted.length) and gold.length != predicted.length:
        raise InputError(
            f"{gold.key} has {gold.length} tokens, and its prediction has {predicted.length}; "
            "predict on the gold file's tokens"
        )
    end = max((last for cluster in predicted.clusters or [] for _, last in cluster), default=-1)
    if gold.length is not None and end >= gold.length + predicted.pool_length:
        raise InputError(
            f"the prediction for {gold.key} has a mention that ends at token {end}, but the last is "
            f"{gold.length - 1}; spans are inclusive and count from 0"
        )
