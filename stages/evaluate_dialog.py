"""Score one variant of the ranker on VisDial's val split, which has no part in choosing its checkpoint."""

from viscoref._core.files import write_json
from viscoref._core.formats.records import Dialog
from viscoref._core.formats.strings import StoredStrings
from viscoref._core.formats.tables import COREF_DIALOGS
from viscoref._core.metrics.picture_gain import ranker_gain
from viscoref._core.paths import Workspace
from viscoref._core.progress import counted, say, tracked
from viscoref._core.text.backends import fetch_analyser, load_analyser
from viscoref.models.dialog.interface import ShowsAttention
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.data.fresh_regions import workspace_pictures
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.evaluation.attention_analyses import (
    antecedent_recall,
    attention_example,
    attention_shares,
)
from viscoref.pipelines.evaluation.sample import sample
from viscoref.pipelines.evaluation.scoring import ranking_dialogs, score_ranker
from viscoref.stages._evaluating import record_scores, write_plot
from viscoref.stages._publishing import Work, publishing

# Enough for the attention's means to settle.
_ANALYSED_DIALOGS = 250


def run(workspace: Workspace, variant: str) -> None:
    trained = f"train_dialog/{variant}"
    inputs = (trained, "options", "ingest", "analyse", "detect")
    with publishing(__name__, workspace, workspace.evaluation("dialog", variant), None, inputs) as work:
        dialogs, model = ranking_dialogs(workspace.output("options")), load_ranker(workspace.output(trained))
        pictures = workspace_pictures(workspace, model.reads_pixels)
        ranker = RankerInputs(model, StoredStrings(workspace.output("analyse")), pictures)
        ranked = list(ranker.rank(tracked("dialogs", dialogs)))
        scores, recall = score_ranker(dialogs, ranked, workspace.output("ingest"), work.output / "details")
        write_plot(work, "recall", recall)
        scores["attention"] = _analyse_attention(workspace, ranker, dialogs, work)
        pictured = [row for row, dialog in enumerate(dialogs) if ranker.has_picture(dialog)]
        if pictured:
            some, blind = [dialogs[row] for row in pictured], RankerInputs(model, ranker.cache.strings, None)
            unseen = list(blind.rank(tracked("dialogs without their pictures", some)))
            scores["picture_gain"] = ranker_gain(some, [ranked[row] for row in pictured], unseen)
        without_picture = len(dialogs) - len(pictured)
        work.summary.update(dialogs=len(dialogs), without_picture=without_picture)
        record_scores(workspace, "dialog", workspace.output(trained), scores, work)
    say(
        f"MRR {scores['mrr']:.1f} on {counted(len(dialogs), f'{work.data} val dialog')}, "
        f"{without_picture:,} with no picture"
    )


def _analyse_attention(
    workspace: Workspace, ranker: RankerInputs, dialogs: list[Dialog], work: Work
) -> dict[str, float]:
    if not isinstance(ranker.model, ShowsAttention):
        for plot in ("distance", "antecedents"):
            write_plot(work, plot, [])
        write_json(work.output / "details" / "attention-example.json", None)
        return {}
    pictured = {dialog.picture for dialog in dialogs if ranker.has_picture(dialog)}
    chosen = sample(dialogs, _ANALYSED_DIALOGS, pictured.__contains__)
    by_distance, by_kind = attention_shares(ranker, chosen)
    labelled = list(COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "test"))
    fetch_analyser(ranker.model.info.analyse)
    recall = antecedent_recall(
        ranker, sample(labelled, _ANALYSED_DIALOGS, lambda _: False), load_analyser(ranker.model.info.analyse)
    )
    write_plot(work, "distance", by_distance)
    write_plot(work, "antecedents", recall)
    write_json(work.output / "details" / "attention-example.json", attention_example(ranker, chosen))
    return {f"pronoun_to_{kind}": share for kind, share in by_kind.items()} | {
        f"antecedent_in_top_{point['k']}": point["recall"] for point in recall
    }
