"""Ranking a dialog's options, with the transformer or with the answer-frequency floor."""

import math
from collections.abc import Iterator, Mapping, Sequence

import torch

from viscoref._errors import InputError
from viscoref._formats.predictions import RankedRound
from viscoref._formats.records import Dialog
from viscoref._metrics.ranking import ranks_from
from viscoref.models.base import to_device
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.packing import Packed, Picture, pack_apart, pack_for
from viscoref.models.dialog.utterances import PieceCache, Window
from viscoref.models.precision import mixed_precision

# In the cross form. On a CPU more are slower, because their states outgrow the caches.
_OPTIONS_IN_BATCH = {"cpu": 20, "cuda": 100}


@torch.inference_mode()
def score_options(
    model: DialogTransformer,
    cache: PieceCache,
    dialog: Dialog,
    picture: Picture | None,
    options: Mapping[int, Sequence[int]],
) -> dict[int, list[float]]:
    """Scores for the given string ids of each round, counted from 0."""
    scores = []
    for window in cache.windows(dialog, options, model.info.settings.max_positions):
        for batch in _batches(model, window, picture):
            packed = to_device(batch, model.device)
            with mixed_precision(model.device):
                scores += model.option_scores(model.encode(packed), packed).tolist()
    if not all(map(math.isfinite, scores)):
        raise InputError(
            "the ranker gives scores that are not numbers, so its weights are damaged; restore them"
        )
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


def _batches(model: DialogTransformer, window: Window, picture: Picture | None) -> Iterator[Packed]:
    if model.shares_context:
        yield pack_for(model.info.settings, [(window, picture)])
        return
    size = _OPTIONS_IN_BATCH[model.device.type]
    for question, options in window.options:
        for first in range(0, len(options), size):
            part = Window(window.utterances, [(question, options[first : first + size])])
            yield pack_apart([(part, picture)])


def _options(dialog: Dialog) -> dict[int, list[int]]:
    return {number: round_.options for number, round_ in enumerate(dialog.rounds) if round_.options}
