"""Scoring a model on the frozen set, dialog by dialog, with the analyser and detector it was trained with."""

from dataclasses import replace
from pathlib import Path

from viscoref.core.paths import Workspace
from viscoref.core.progress import tracked
from viscoref.core.settings import DetectSettings, Task
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.strings import FreshStrings
from viscoref.english.backends import fetch_analyser, load_analyser
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.systems import load_resolver
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.data.coref_data import with_picture_vectors
from viscoref.pipelines.data.fresh_regions import FreshRegions
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.retraining.frozen_set import FrozenSet
from viscoref.scores.coref import count_links, link_tally
from viscoref.scores.intervals import Tally
from viscoref.scores.ranking import rank_tally, true_ranks

METRICS: dict[Task, str] = {"coref": "F1", "dialog": "MRR"}


def tallies(workspace: Workspace, task: Task, frozen: FrozenSet, folder: Path) -> list[Tally]:
    return (_link_tallies if task == "coref" else _rank_tallies)(workspace, frozen, folder)


def _link_tallies(workspace: Workspace, frozen: FrozenSet, folder: Path) -> list[Tally]:
    """Score a resolver under the caption protocol, which `resolve` uses and which needs no negatives."""
    model = load_resolver(folder)
    regions_of = _FrozenRegions(workspace, frozen, model.info.detect).get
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
    fetch_analyser(model.info.analyse)
    strings = FreshStrings(frozen.strings(), load_analyser(model.info.analyse))
    inputs = RankerInputs(model, strings, _FrozenRegions(workspace, frozen, model.info.detect))
    return [
        rank_tally(true_ranks([dialog], *inputs.rank([dialog])))
        for dialog in tracked("dialogs", frozen.ranking_dialogs())
    ]


class _FrozenRegions(FreshRegions):
    """The DAG's regions are used as long as neither the picture nor the detector has changed."""

    def __init__(self, workspace: Workspace, frozen: FrozenSet, settings: DetectSettings) -> None:
        super().__init__(settings, frozen.pictures(), frozen.folder)
        self._store = RegionStore(workspace.output("detect"))
        current = PICTURE_FILES.read(workspace.output("acquire") / "pictures.parquet")
        self._stored = {
            (file.picture, file.digest) for file in current if self._store.detector.serves(settings)
        }

    def get(self, picture: str) -> Regions | None:
        is_stored = picture in self and (picture, self.files[picture].digest) in self._stored
        return self._store.get(picture) if is_stored else super().get(picture)
