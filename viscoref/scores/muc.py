"""The MUC score (Vilain et al. 1995): how many of the links that hold clusters together are shared."""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from viscoref.scores.intervals import Tally, score

Clusters = Sequence[Collection[Hashable]]


class Muc(NamedTuple):
    """Percentages. A side with no links scores 0, as in CoNLL's scorer."""

    precision: float
    recall: float
    f1: float


def muc(key: Clusters, response: Clusters) -> Muc:
    """Each side's clusters must be disjoint. A mention that one side lacks is a singleton there."""
    precision, recall = score([links_kept(response, key)]), score([links_kept(key, response)])
    return Muc(precision, recall, 2 * precision * recall / (precision + recall) if recall else 0.0)


def links_kept(clusters: Clusters, others: Clusters) -> Tally:
    """How many links of `clusters` are in `others`, and how many it has."""
    part_of = {mention: number for number, other in enumerate(others) for mention in other}
    kept = 0
    for cluster in clusters:
        parts = [part_of[mention] for mention in cluster if mention in part_of]
        kept += len(parts) - len(set(parts))
    return kept, sum(len(cluster) - 1 for cluster in clusters if cluster)
