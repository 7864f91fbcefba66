"""What evaluation asks of a trained ranker, as passes that actors can run.

A shard's pictures are sent with it, so that scoring val doesn't copy the training pictures' features.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL.Image import Image

from viscoref._core.formats.model_info import DialogInfo
from viscoref._core.formats.predictions import RankedRound
from viscoref._core.formats.records import CorefDialog, Dialog
from viscoref._core.formats.strings import StoredStrings
from viscoref._core.text.analysis import Analyser
from viscoref.models.dialog.interface import RankerNetwork
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.data.fresh_regions import FreshRegions
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.attention_analyses import (
    DialogAttention,
    PronounRank,
    analysed_sentences,
    antecedent_ranks,
    dialog_attention,
)
from viscoref.pipelines.runtime.passes import Pass, SavedModel

_DIALOGS_IN_SHARD = 16


class HeldRanker(NamedTuple):
    model: RankerNetwork
    strings: StoredStrings


class _SentPictures(dict[str, Any]):
    """Regions, or the pictures themselves for a ranker that reads pixels."""

    def open(self, picture: str) -> Image:
        image: Image = self[picture]
        return image


RankerPass = Pass[HeldRanker]
Pictures = RegionStore | FreshRegions | None


def saved_ranker(folder: Path, info: DialogInfo, analysed: Path) -> SavedModel[HeldRanker]:
    return SavedModel(folder, info.settings.system, _load, {"analysed": analysed})


def _load(folder: Path, analysed: Path) -> HeldRanker:
    return HeldRanker(load_ranker(folder), StoredStrings(analysed))


def ranks_pass(dialogs: Sequence[Dialog], pictures: Pictures) -> RankerPass:
    return Pass(_ranks, dialogs, list[RankedRound], _DIALOGS_IN_SHARD, partial(_with_picture, pictures))


def _ranks(held: HeldRanker, items: list[tuple[Dialog, _SentPictures]]) -> list[list[RankedRound]]:
    return list(_inputs(held, items).rank(dialog for dialog, _ in items))


def attention_pass(dialogs: Sequence[Dialog], pictures: Pictures) -> RankerPass:
    return Pass(_attention, dialogs, DialogAttention, _DIALOGS_IN_SHARD, partial(_with_picture, pictures))


def _attention(held: HeldRanker, items: list[tuple[Dialog, _SentPictures]]) -> list[DialogAttention]:
    ranker = _inputs(held, items)
    return [dialog_attention(ranker, dialog) for dialog, _ in items]


def antecedents_pass(dialogs: Sequence[CorefDialog], pictures: Pictures, analyser: Analyser) -> RankerPass:
    """The driver tags these few dialogs, so that no actor needs the analyser's models."""
    return Pass(
        _antecedents,
        dialogs,
        list[PronounRank],
        _DIALOGS_IN_SHARD,
        lambda one: (*_with_picture(pictures, one), analysed_sentences(one, analyser)),
    )


def _antecedents(held: HeldRanker, items: list[tuple[Any, ...]]) -> list[list[PronounRank]]:
    ranker = _inputs(held, items)
    return [antecedent_ranks(ranker, dialog, sentences) for dialog, _, sentences in items]


def _with_picture(pictures: Pictures, dialog: Dialog | CorefDialog) -> tuple[Any, _SentPictures]:
    name = dialog.picture
    if pictures is None or name not in pictures:
        return dialog, _SentPictures()
    read = pictures.open if isinstance(pictures, FreshRegions) else pictures.get
    return dialog, _SentPictures({name: read(name)})


def _inputs(held: HeldRanker, items: Sequence[tuple[Any, ...]]) -> RankerInputs:
    pictures = _SentPictures(pair for item in items for pair in item[1].items())
    return RankerInputs(held.model, held.strings, pictures)
