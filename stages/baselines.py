"""Score the trivial systems that a model has to beat: the nearest phrase, and the most frequent answer."""

from typing import Any

from viscoref.core.files import write_json
from viscoref.core.paths import BASELINES, Workspace
from viscoref.core.progress import say
from viscoref.core.settings import TASKS
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.baselines.nearest import nearest_phrase
from viscoref.models.dialog.ranking import rank_by_frequency
from viscoref.pipelines.data.option_pool import read_answer_counts
from viscoref.pipelines.evaluation.scoring import score_ranker, score_resolver
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.stages._publishing import Work, publishing


def run(workspace: Workspace) -> None:
    settings = workspace.settings
    with publishing(
        __name__, workspace, workspace.baselines, settings.evaluate_coref, ("ingest", "options")
    ) as work:
        (work.output / "details").mkdir(exist_ok=True)
        scores = {"coref": _nearest_phrase(workspace, work), "dialog": _frequency(workspace, work)}
        write_json(
            work.output / "scores.json",
            {"data": work.data} | {task: one for task, one in scores.items() if one},
        )
        tracker = Tracker(workspace)
        for task in (task for task in TASKS if scores[task]):
            with tracker.start(task, BASELINES[task], work.synthetic, {}, work.inputs) as tracked:
                tracked.log_scores(scores[task])
                tracked.attach(work.output)
            say(f"scored {BASELINES[task]}")


def _nearest_phrase(workspace: Workspace, work: Work) -> dict[str, Any]:
    dialogs = list(COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "test"))
    analyser = LexiconAnalyser()
    return {
        protocol: score_resolver(
            dialogs,
            [nearest_phrase(one, protocol, analyser) for one in dialogs],
            work.output / "details",
            protocol,
        )
        for protocol in workspace.settings.evaluate_coref.protocols
        if dialogs
    }


def _frequency(workspace: Workspace, work: Work) -> dict[str, Any]:
    options = workspace.output("options")
    dialogs = list(DIALOGS.read_folder(options / "val"))
    if not dialogs:
        return {}
    counts = read_answer_counts(options)
    ranked = [rank_by_frequency(counts, dialog) for dialog in dialogs]
    return score_ranker(dialogs, ranked, workspace.output("ingest"), work.output / "details")[0]
