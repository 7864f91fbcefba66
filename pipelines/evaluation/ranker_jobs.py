"""What evaluation asks of a trained ranker, as jobs that actors can run.

A shard's pictures are sent with it, so that scoring val doesn't copy the training pictures' features.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PIL.Image import Image

from viscoref.core.model_info import DialogInfo
from viscoref.core.pictures import decode_picture
from viscoref.core.ranker_settings import VisionLanguageSettings
from viscoref.corpora.predictions import RankedRound
from viscoref.corpora.records import CorefDialog, Dialog
from viscoref.corpora.strings import StoredStrings
from viscoref.english.analysis import Analyser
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
from viscoref.pipelines.runtime.addresses import addresses_in
from viscoref.pipelines.runtime.jobs import Job, SavedModel

_DIALOGS_IN_SHARD = 16


class _SentPictures(dict[str, Any]):
    """Regions or, for a ranker that reads pixels, each picture's undecoded file and its place."""

    def open(self, picture: str) -> Image:
        return decode_picture(*self[picture])


class HeldRanker:
    """It keeps one `RankerInputs` for all shards, so that a string is tokenised once."""

    def __init__(self, folder: Path, analysed: Path, encoder: Path | None = None) -> None:
        self._pictures = _SentPictures()
        self._inputs = RankerInputs(load_ranker(folder, encoder), StoredStrings(analysed), self._pictures)

    def seeing(self, pictures: Iterable[_SentPictures]) -> RankerInputs:
        self._pictures.clear()
        self._pictures.update(pair for some in pictures for pair in some.items())
        return self._inputs


RankerJob = Job[HeldRanker]
Pictures = RegionStore | FreshRegions | None


def saved_ranker(folder: Path, info: DialogInfo, analysed: Path) -> SavedModel[HeldRanker]:
    folders, named = {"analysed": analysed}, addresses_in(info.settings)
    # A ranker that is not trained has no weights in its folder.
    if isinstance(info.settings, VisionLanguageSettings) and "encoder" in named:
        folders["encoder"] = named["encoder"].path
    return SavedModel(folder, info.settings.system, HeldRanker, folders)


def ranks_job(dialogs: Sequence[Dialog], pictures: Pictures) -> RankerJob:
    return Job(_ranks, dialogs, list[RankedRound], _DIALOGS_IN_SHARD, partial(_with_picture, pictures))


def _ranks(held: HeldRanker, items: list[tuple[Dialog, _SentPictures]]) -> list[list[RankedRound]]:
    return list(held.seeing(item[1] for item in items).rank(dialog for dialog, _ in items))


def attention_job(dialogs: Sequence[Dialog], pictures: Pictures) -> RankerJob:
    return Job(_attention, dialogs, DialogAttention, _DIALOGS_IN_SHARD, partial(_with_picture, pictures))


def _attention(held: HeldRanker, items: list[tuple[Dialog, _SentPictures]]) -> list[DialogAttention]:
    ranker = held.seeing(item[1] for item in items)
    return [dialog_attention(ranker, dialog) for dialog, _ in items]


def antecedents_job(dialogs: Sequence[CorefDialog], pictures: Pictures, analyser: Analyser) -> RankerJob:
    """The driver tags these few dialogs, so that no actor needs the analyser's models."""
    return Job(
        _antecedents,
        dialogs,
        list[PronounRank],
        _DIALOGS_IN_SHARD,
        lambda one: (*_with_picture(pictures, one), analysed_sentences(one, analyser)),
    )


def _antecedents(held: HeldRanker, items: list[tuple[Any, ...]]) -> list[list[PronounRank]]:
    ranker = held.seeing(item[1] for item in items)
    return [antecedent_ranks(ranker, dialog, sentences) for dialog, _, sentences in items]


def _with_picture(pictures: Pictures, dialog: Dialog | CorefDialog) -> tuple[Any, _SentPictures]:
    name = dialog.picture
    if pictures is None or name not in pictures:
        return dialog, _SentPictures()
    read = pictures.read if isinstance(pictures, FreshRegions) else pictures.get
    return dialog, _SentPictures({name: read(name)})
