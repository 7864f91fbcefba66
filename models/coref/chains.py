"""From each mention's choice of antecedent to chains. Candidates are the pool, then the mentions."""

from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor
from torch.nn import functional

from viscoref.core.resolver_settings import SpanModelSettings


def same_entity(antecedent: Tensor) -> Tensor:
    """The probability that two candidates end in one chain, if each mention draws its antecedent.

    A mention shares a chain with an earlier candidate exactly when its antecedent does, so the table is
    built one row at a time.
    """
    dialogs, count, width = antecedent.shape
    if not antecedent.requires_grad:
        return _same_entity_in_place(antecedent)
    same = torch.eye(width - count, device=antecedent.device).expand(dialogs, -1, -1)
    with torch.autocast(antecedent.device.type, enabled=False):
        for choice in antecedent.unbind(1):
            row = choice[:, None, : same.shape[1]] @ same
            same = torch.cat([torch.cat([same, row.mT], dim=2), functional.pad(row, (0, 1), value=1)], dim=1)
    return same.clamp(max=1)


def _same_entity_in_place(antecedent: Tensor) -> Tensor:
    """The same table without a copy for each row, which only gradients need."""
    dialogs, count, width = antecedent.shape
    same = torch.eye(width, device=antecedent.device).repeat(dialogs, 1, 1)
    with torch.autocast(antecedent.device.type, enabled=False):
        for known, choice in enumerate(antecedent.unbind(1), width - count):
            row = (choice[:, None, :known] @ same[:, :known, :known])[:, 0]
            same[:, known, :known] = same[:, :known, known] = row
    return same.clamp(max=1)


def decide_groups(
    settings: SpanModelSettings, choices: NDArray[np.float32], same: NDArray[np.float32]
) -> list[list[int]]:
    return (
        best_link_groups(choices) if settings.decoding == "links" else cluster(same, settings.link_threshold)
    )


def cluster(same: NDArray[np.float32], threshold: float) -> list[list[int]]:
    """Join groups while their members' mean probability of being one entity reaches the threshold."""
    if len(same) < 2:
        return []
    tree = linkage(1 - same[np.triu_indices(len(same), 1)], method="average")
    groups = defaultdict(list)
    for member, group in enumerate(fcluster(tree, 1 - threshold, criterion="distance")):
        groups[group].append(member)
    return [members for members in groups.values() if len(members) > 1]


def best_link_groups(scores: NDArray[np.float32]) -> list[list[int]]:
    """The paper's rule: each mention joins its best antecedent. `scores` is [mentions, 1 + candidates]."""
    entity = list(range(scores.shape[1] - 1 - len(scores)))
    for best in scores.argmax(-1):
        entity.append(entity[best - 1] if best else len(entity))
    groups = defaultdict(list)
    for member, group in enumerate(entity):
        groups[group].append(member)
    return [members for members in groups.values() if len(members) > 1]
