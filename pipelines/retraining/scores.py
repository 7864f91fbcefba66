"""Scoring a model on the frozen set, dialog by dialog, with the analyser and detector it was trained with."""

from dataclasses import replace
from pathlib import Path

from viscoref.core.paths import Workspace
from viscoref.core.progress import tracked
from viscoref.core.settings import DetectSettings, Task
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.strings import FreshStrings
from viscoref.english.backends import fetch_analyser, load_analyser
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.baselines.nearest import nearest_phrase
from viscoref.models.dialog.ranking import rank_by_frequency
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.data.coref_data import with_picture_vectors
from viscoref.pipelines.data.fresh_regions import FreshRegions
from viscoref.pipelines.data.option_pool import read_answer_counts
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.resolving import judge_resolved, judge_rewrites
from viscoref.pipelines.retraining.frozen_set import FrozenSet
from viscoref.resolving.loading import LoadedResolver
from viscoref.scores.intervals import Tally, score
from viscoref.scores.ranking import rank_tally, true_ranks
from viscoref.scores.resolved import count_resolved, links_in
from viscoref.scores.rewrites import COUNTS

REWRITES = "rewrites F1"


def tallies(workspace: Workspace, task: Task, frozen: FrozenSet, folder: Path) -> dict[str, list[Tally]]:
    """By metric, the main one first."""
    if task == "dialog":
        return {"MRR": _rank_tallies(workspace, frozen, folder)}
    model = LoadedResolver.saved(folder)
    regions_of = _FrozenRegions(workspace, frozen, model.info.detect).get
    dialogs = [
        replace(one, objects=found.labels)
        if one.objects is None and (found := regions_of(one.picture))
        else one
        for one in frozen.cases.dialogs
    ]
    if model.info.picture_width:
        dialogs = with_picture_vectors(dialogs, regions_of)
    counts = {
        "F1": judge_resolved(model, dialogs),
        REWRITES: [COUNTS[one] for one in judge_rewrites(model, frozen.cases.rewrites)],
    }
    return {metric: [one.tally for one in each] for metric, each in counts.items() if each}


def baseline_score(workspace: Workspace, task: Task, frozen: FrozenSet) -> float:
    """By the main metric. For rewrites alone, the trivial system leaves every turn as it is, and scores 0."""
    if task == "dialog":
        counts = read_answer_counts(workspace.output("options"))
        ranks = (true_ranks([one], rank_by_frequency(counts, one)) for one in frozen.ranking_dialogs())
        return score(list(map(rank_tally, ranks)))
    analyser, dialogs = LexiconAnalyser(), frozen.cases.dialogs
    each = [count_resolved(one, links_in(one, nearest_phrase(one, "caption", analyser))) for one in dialogs]
    return score([one.tally for one in each]) if each else 0.0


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
