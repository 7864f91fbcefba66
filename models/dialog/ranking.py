"""Ranking a dialog's options, with the transformer or with the answer-frequency floor."""

from collections.abc import Mapping, Sequence

import torch

from viscoref._formats.predictions import RankedRound
from viscoref._formats.records import Dialog
from viscoref._metrics.ranking import ranks_from
from viscoref.models.base import to_device
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.packing import Picture, pack
from viscoref.models.dialog.utterances import PieceCache
from viscoref.models.precision import mixed_precision


@torch.inference_mode()
def score_options(
    model: DialogTransformer,
    cache: PieceCache,
    dialog: Dialog,
    picture: Picture | None,
    options: Mapping[int, Sequence[int]],
) -> dict[int, list[float]]:
    """Scores for the given string ids of each round, counted from 0. A dialog that fits takes one pass."""
    scores = []
    for window in cache.windows(dialog, options, model.info.settings.max_positions):
        packed = to_device(pack([(window, picture)]), model.device)
        with mixed_precision(model.device):
            scores += model.option_scores(model.encode(packed), packed).tolist()
    remaining = iter(scores)
    return {number: [next(remaining) for _ in options[number]] for number in sorted(options)}


def rank(
    model: DialogTransformer, cache: PieceCache, dialog: Dialog, picture: Picture | None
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
