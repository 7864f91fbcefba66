"""Score one variant of the ranker on VisDial's val split, which has no part in choosing its checkpoint."""

from viscoref._formats.strings import StoredStrings
from viscoref._progress import say, tracked
from viscoref._workspace import Workspace
from viscoref.models.load import load_ranker
from viscoref.pipelines.evaluation import ranking_dialogs, score_ranker
from viscoref.pipelines.ranker_inputs import RankerInputs
from viscoref.pipelines.region_store import RegionStore
from viscoref.stages.evaluating import record_scores, write_plot
from viscoref.stages.publishing import publishing


def run(workspace: Workspace, variant: str) -> None:
    trained = f"train_dialog/{variant}"
    inputs = (trained, "options", "ingest", "analyse", "detect")
    with publishing(workspace, workspace.evaluation("dialog", variant), None, inputs) as work:
        dialogs, model = ranking_dialogs(workspace.output("options")), load_ranker(workspace.output(trained))
        ranker = RankerInputs(
            model, StoredStrings(workspace.output("analyse")), RegionStore(workspace.output("detect"))
        )
        ranked = list(ranker.rank(tracked("dialogs", dialogs)))
        scores, recall = score_ranker(dialogs, ranked, workspace.output("ingest"), work.output / "details")
        write_plot(work, "recall", recall)
        without_picture = sum(not ranker.has_picture(dialog) for dialog in dialogs)
        work.summary.update(dialogs=len(dialogs), without_picture=without_picture)
        record_scores(workspace, "dialog", workspace.output(trained), scores, work)
    say(
        f"MRR {scores['mrr']:.1f} on {len(dialogs):,} {work.data} val dialogs, "
        f"{without_picture:,} with no picture"
    )
