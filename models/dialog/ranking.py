"""Ranking a dialog's options, with a ranker or with the answer-frequency baseline."""

import math
from collections.abc import Mapping, Sequence

import torch

from viscoref._core.errors import InputError
from viscoref._core.formats.predictions import RankedRound
from viscoref._core.formats.records import Dialog
from viscoref._core.metrics.ranking import ranks_from
from viscoref.models.dialog.interface import RankerNetwork
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import PieceCache


@torch.inference_mode()
def score_options(
    model: RankerNetwork,
    cache: PieceCache,
    dialog: Dialog,
    picture: Picture | None,
    options: Mapping[int, Sequence[int]],
) -> dict[int, list[float]]:
    """Scores for the given string ids of each round, counted from 0."""
    scores = model.score_options(cache, dialog, picture, options)
    if model.matcher:
        share = model.info.settings.matcher_share
        from_text, from_picture = model.matcher.score_options(cache.strings, dialog, picture, options)
        scores = [
            (1 - share) * own + share * text + seen
            for own, text, seen in zip(scores, from_text, from_picture, strict=True)
        ]
    if not all(map(math.isfinite, scores)):
        raise InputError(
            "the ranker gives scores that are not numbers, so its weights are damaged; restore them"
        )
    remaining = iter(scores)
    return {number: [next(remaining) for _ in options[number]] for number in sorted(options)}


def rank(
    model: RankerNetwork, cache: PieceCache, dialog: Dialog, picture: Picture | None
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
