"""What evaluation asks of a trained resolver, as jobs that actors can run."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from viscoref.core.model_info import CorefInfo
from viscoref.core.pictures import decode_picture
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.boxes import BoxPrediction, GoldBoxes
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.systems import load_resolver
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.evaluation.alignments import alignment
from viscoref.pipelines.evaluation.box_predictions import Naming, predict_boxes
from viscoref.pipelines.evaluation.resolving import Cases, judge_resolved, judge_rewrites
from viscoref.pipelines.runtime.addresses import addresses_in
from viscoref.pipelines.runtime.jobs import Job, SavedModel
from viscoref.resolving.loading import LoadedResolver
from viscoref.scores.boxes import fits_picture
from viscoref.scores.resolved import Counts
from viscoref.scores.rewrites import Verdict

_DIALOGS_IN_SHARD = 128
_PICTURES_IN_SHARD = 8

ResolverJob = Job[ResolverNetwork]


class SentPicture(NamedTuple):
    content: bytes
    place: str
    regions: Regions | None


def saved_resolver(folder: Path, info: CorefInfo) -> SavedModel[ResolverNetwork]:
    finder = {name: found.path for name, found in addresses_in(info.settings).items() if name == "box_finder"}
    return SavedModel(folder, info.settings.system, _load, finder)


def _load(folder: Path, box_finder: Path | None = None) -> ResolverNetwork:
    model = load_resolver(folder)
    if box_finder:
        settings = model.info.settings.model_copy(update={"box_finder": str(box_finder)})
        model.info = model.info.model_copy(update={"settings": settings})
    return model


def resolving_jobs(cases: Cases) -> dict[str, Job[LoadedResolver]]:
    return {
        "resolved": Job(judge_resolved, cases.dialogs, Counts, _DIALOGS_IN_SHARD),
        "rewrites": Job(judge_rewrites, cases.rewrites, Verdict, _DIALOGS_IN_SHARD),
    }


def links_job(dialogs: Sequence[CorefDialog], protocol: CorefProtocol) -> ResolverJob:
    return Job(partial(predict, protocol=protocol), dialogs, CorefPrediction, _DIALOGS_IN_SHARD)


def alignments_job(dialogs: Sequence[CorefDialog], protocol: CorefProtocol) -> ResolverJob:
    return Job(partial(_alignments, protocol=protocol), dialogs, dict[str, Any] | None, _DIALOGS_IN_SHARD)


def _alignments(
    model: ResolverNetwork, dialogs: list[CorefDialog], protocol: CorefProtocol
) -> list[dict[str, Any] | None]:
    return [alignment(model, one, protocol) for one in dialogs]


def boxes_job(
    labelled: Sequence[tuple[CorefDialog, GoldBoxes]],
    picture_named: Callable[[str], SentPicture],
    naming: Naming,
) -> ResolverJob:
    """A dialog's result is None if its picture is smaller than the one that its gold boxes were drawn on."""
    return Job(
        partial(_boxes, naming=naming),
        labelled,
        BoxPrediction | None,
        _PICTURES_IN_SHARD,
        sent=lambda one: (*one, picture_named(one[0].picture)),
    )


def _boxes(
    model: ResolverNetwork, items: list[tuple[CorefDialog, GoldBoxes, SentPicture]], naming: Naming
) -> list[BoxPrediction | None]:
    found: list[BoxPrediction | None] = []
    for dialog, gold, (content, place, regions) in items:
        picture = decode_picture(content, place)
        fits = fits_picture(gold, picture.size)
        found.append(predict_boxes(model, naming, dialog, picture, regions) if regions and fits else None)
    return found
