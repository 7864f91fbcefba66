"""Score one variant of the ranker on VisDial's val split, which has no part in choosing its checkpoint."""

from itertools import chain
from typing import Any

from viscoref.core.files import write_json
from viscoref.core.model_info import DialogInfo, read_info
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.corpora.records import Dialog
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.english.backends import fetch_analyser, load_analyser
from viscoref.models.dialog.interface import ShowsAttention
from viscoref.models.dialog.systems import network_class
from viscoref.pipelines.data.fresh_regions import workspace_pictures
from viscoref.pipelines.evaluation.attention_analyses import antecedent_recall, attention_shares
from viscoref.pipelines.evaluation.ranker_jobs import (
    Pictures,
    RankerJob,
    antecedents_job,
    attention_job,
    ranks_job,
    saved_ranker,
)
from viscoref.pipelines.evaluation.sample import ANALYSED_DIALOGS, sample
from viscoref.pipelines.evaluation.scoring import ranking_dialogs, score_ranker
from viscoref.pipelines.runtime.jobs import run_jobs
from viscoref.scores.picture_gain import ranker_gain
from viscoref.stages._evaluating import record_scores, write_plot
from viscoref.stages._publishing import Work, publishing


def run(workspace: Workspace, variant: str) -> None:
    trained = f"train_dialog/{variant}"
    inputs = (trained, "options", "ingest", "analyse", "detect")
    with publishing(__name__, workspace, workspace.evaluation("dialog", variant), None, inputs) as work:
        dialogs, folder = ranking_dialogs(workspace.output("options")), workspace.output(trained)
        info = read_info(folder, DialogInfo)
        system = network_class(info.settings.system)
        sees = system.reads_pixels or info.feature_width
        pictures = workspace_pictures(workspace, system.reads_pixels) if sees else None
        rows = [row for row, one in enumerate(dialogs) if pictures is not None and one.picture in pictures]
        pictured = [dialogs[row] for row in rows]
        jobs = {"ranks": ranks_job(dialogs, pictures), "unseen": ranks_job(pictured, None)}
        if issubclass(system, ShowsAttention):
            chosen = sample(dialogs, ANALYSED_DIALOGS, {one.picture for one in pictured}.__contains__)
            jobs |= _attention_jobs(workspace, info, chosen, pictures)
        found = run_jobs(saved_ranker(folder, info, workspace.output("analyse")), jobs, work.shared / "jobs")

        ranked = found["ranks"]
        scores, recall = score_ranker(dialogs, ranked, workspace.output("ingest"), work.output / "details")
        write_plot(work, "recall", recall)
        scores["attention"] = _attention_scores(found, work)
        if pictured:
            scores["picture_gain"] = ranker_gain(pictured, [ranked[row] for row in rows], found["unseen"])
        without_picture = len(dialogs) - len(pictured)
        work.summary.update(dialogs=len(dialogs), without_picture=without_picture)
        record_scores(workspace, "dialog", folder, scores, work)
    say(
        f"MRR {scores['mrr']:.1f} on {counted(len(dialogs), f'{work.data} val dialog')}, "
        f"{without_picture:,} with no picture"
    )


def _attention_jobs(
    workspace: Workspace, info: DialogInfo, dialogs: list[Dialog], pictures: Pictures
) -> dict[str, RankerJob]:
    test = list(COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "test"))
    # The ranker reads a caption and rounds, which a chat doesn't have.
    labelled = [one for one in sample(test, ANALYSED_DIALOGS, lambda _: False) if one.source != "chat"]
    fetch_analyser(info.analyse)
    return {
        "attention": attention_job(dialogs, pictures),
        "antecedents": antecedents_job(labelled, pictures, load_analyser(info.analyse, use_gpu=False)),
    }


def _attention_scores(found: dict[str, list[Any]], work: Work) -> dict[str, float]:
    """Write the plots and the example too. All are empty for a ranker that shows no attention."""
    dialogs = found.get("attention", [])
    by_distance, by_kind = attention_shares(dialogs)
    recall = antecedent_recall(list(chain.from_iterable(found.get("antecedents", []))))
    write_plot(work, "distance", by_distance)
    write_plot(work, "antecedents", recall)
    example = next((one.example for one in dialogs if one.example), None)
    write_json(work.output / "details" / "attention-example.json", example)
    return {f"pronoun_to_{kind}": share for kind, share in by_kind.items()} | {
        f"antecedent_in_top_{point['k']}": point["recall"] for point in recall
    }
