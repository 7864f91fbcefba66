"""Ranking a dialog's options, with a ranker or with the answer-frequency baseline."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray

from viscoref.core.errors import InputError
from viscoref.core.ranker_settings import TransformerSettings
from viscoref.corpora.predictions import RankedRound
from viscoref.corpora.records import Dialog
from viscoref.models.dialog.interface import RankerNetwork
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import SubwordCache
from viscoref.scores.ranking import ranks_from

_Scores = NDArray[np.float64]


@torch.inference_mode()
def score_options(
    model: RankerNetwork,
    cache: SubwordCache,
    dialog: Dialog,
    picture: Picture | None,
    options: Mapping[int, Sequence[int]],
) -> dict[int, list[float]]:
    """Scores for the given string ids of each round, counted from 0."""
    network = partial(model.score_options, cache, dialog, picture)
    settings = model.info.settings
    if not (model.matcher and isinstance(settings, TransformerSettings)):
        return {number: own.tolist() for number, own in _by_round(network(options), options).items()}
    share = settings.matcher_share
    from_text, from_picture = (
        _by_round(part, options)
        for part in model.matcher.score_options(cache.strings, dialog, picture, options)
    )
    listed = {
        number: _best(text + from_picture[number], settings.shortlist) for number, text in from_text.items()
    }
    shortlists = {number: list(compress(options[number], chosen)) for number, chosen in listed.items()}
    scores = {}
    for number, on_list in _by_round(network(shortlists), shortlists).items():
        text, chosen = from_text[number], listed[number]
        # Off the list, the matcher stands in for the network, at the network's level in this round.
        own = text + (on_list - text[chosen]).mean()
        own[chosen] = on_list
        scores[number] = ((1 - share) * own + share * text + from_picture[number]).tolist()
    return scores


def _by_round(scores: Sequence[float], options: Mapping[int, Sequence[int]]) -> dict[int, _Scores]:
    if not all(map(math.isfinite, scores)):
        raise InputError(
            "the ranker gives scores that are not numbers, so its weights are damaged; restore them"
        )
    remaining = iter(scores)
    return {number: np.array([next(remaining) for _ in options[number]]) for number in sorted(options)}


def _best(scores: _Scores, count: int | None) -> NDArray[np.bool_]:
    """Mark the `count` highest, or all. Equal scores are marked alike, so the options' order can't matter."""
    chosen: NDArray[np.bool_] = scores >= np.sort(scores)[-(count or len(scores)) :][0]
    return chosen


def rank(
    model: RankerNetwork, cache: SubwordCache, dialog: Dialog, picture: Picture | None
) -> list[RankedRound]:
    options = _options(dialog)
    scores = score_options(model, cache, dialog, picture, options)
    return [
        RankedRound(dialog.picture, number + 1, ranks_from(scores[number], ids))
        for number, ids in options.items()
    ]


def rank_by_frequency(counts: Mapping[int, int], dialog: Dialog) -> list[RankedRound]:
    return [
        RankedRound(dialog.picture, number + 1, ranks_from([counts.get(option, 0) for option in ids], ids))
        for number, ids in _options(dialog).items()
    ]


def _options(dialog: Dialog) -> dict[int, list[int]]:
    return {number: round_.options for number, round_ in enumerate(dialog.rounds) if round_.options}
