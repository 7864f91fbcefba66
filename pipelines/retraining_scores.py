"""Scoring a model on the frozen set, dialog by dialog, with the analyser and detector it was trained with."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from viscoref._formats.catalog import PICTURE_FILES
from viscoref._formats.pictures import decode_picture
from viscoref._formats.strings import FreshStrings
from viscoref._metrics.coref import count_links, link_tally
from viscoref._metrics.intervals import Tally
from viscoref._metrics.ranking import rank_tally, true_ranks
from viscoref._progress import tracked
from viscoref._settings import DetectSettings, Task
from viscoref._text.backends import fetch_analyser, load_analyser
from viscoref._workspace import Workspace
from viscoref.models.coref.decoding import predict
from viscoref.models.detection.load import load_detector
from viscoref.models.detection.regions import Regions
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.ranking import rank
from viscoref.models.load import best_device, load_ranker, load_resolver
from viscoref.pipelines.coref_data import with_picture_vectors
from viscoref.pipelines.region_store import RegionStore
from viscoref.pipelines.retraining_frozen import FrozenSet

METRICS: dict[Task, str] = {"coref": "F1", "dialog": "MRR"}


def tallies(workspace: Workspace, task: Task, frozen: FrozenSet, folder: Path) -> list[Tally]:
    return (_link_tallies if task == "coref" else _rank_tallies)(workspace, frozen, folder)


def _link_tallies(workspace: Workspace, frozen: FrozenSet, folder: Path) -> list[Tally]:
    """Under the caption protocol, which is how `resolve` reads, and needs no model's own negatives."""
    model = load_resolver(folder)
    regions_of = _region_finder(workspace, frozen, model.info.detect)
    dialogs = [
        replace(one, objects=found.labels)
        if one.objects is None and (found := regions_of(one.picture))
        else one
        for one in frozen.coref_dialogs()
    ]
    if model.info.picture_width:
        dialogs = with_picture_vectors(dialogs, regions_of)
    predictions = predict(model, dialogs, "caption")
    return [link_tally(count_links([one], [found])) for one, found in zip(dialogs, predictions, strict=True)]


def _rank_tallies(workspace: Workspace, frozen: FrozenSet, folder: Path) -> list[Tally]:
    model = load_ranker(folder)
    regions_of = _region_finder(workspace, frozen, model.info.detect)
    fetch_analyser(model.info.analyse)
    pieces = model.piece_cache(FreshStrings(frozen.strings(), load_analyser(model.info.analyse)))
    found: list[Tally] = []
    for dialog in tracked("dialogs", frozen.ranking_dialogs()):
        regions = regions_of(dialog.picture) if model.info.feature_width else None
        picture = Picture(regions.features, regions.boxes, regions.class_probabilities) if regions else None
        found.append(rank_tally(true_ranks([dialog], rank(model, pieces, dialog, picture))))
    return found


def _region_finder(
    workspace: Workspace, frozen: FrozenSet, settings: DetectSettings
) -> Callable[[str], Regions | None]:
    """The DAG's regions serve as long as neither the picture nor the detector has changed."""
    pictures, store = frozen.pictures(), RegionStore(workspace.output("detect"))
    current = PICTURE_FILES.read(workspace.output("acquire") / "pictures.parquet")
    detected = {(file.picture, file.digest) for file in current if store.detector == settings}
    detector = cache(lambda: load_detector(settings, best_device()))

    def regions_of(picture: str) -> Regions | None:
        if (file := pictures.get(picture)) is None:
            return None
        if (picture, file.digest) in detected:
            return store.get(picture)
        return detector().detect([decode_picture(file.read(frozen.folder), file.place)])[0]

    return regions_of
