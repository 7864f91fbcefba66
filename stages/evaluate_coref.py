"""Score one variant of the resolver on VisPro's test split."""

from contextlib import nullcontext
from functools import partial
from typing import Any

from viscoref._core.files import write_json
from viscoref._core.formats.model_info import CorefInfo, read_info
from viscoref._core.paths import Workspace
from viscoref._core.progress import say, warn
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.systems import UNTRAINED_SYSTEMS, load_resolver
from viscoref.pipelines.data.coref_data import evaluation_dialogs, with_picture_vectors
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.alignments import alignment
from viscoref.pipelines.evaluation.sample import RESOLVER_DIALOGS, sample
from viscoref.pipelines.evaluation.scoring import score_resolver
from viscoref.stages._evaluating import record_scores, write_plot
from viscoref.stages._publishing import publishing


def run(workspace: Workspace, variant: str) -> None:
    settings, trained = workspace.settings.evaluate_coref, f"train_coref/{variant}"
    with publishing(
        __name__, workspace, workspace.evaluation("coref", variant), settings, (trained, "ingest", "detect")
    ) as work:
        folder, store = workspace.output(trained), RegionStore(workspace.output("detect"))
        info, details = read_info(folder, CorefInfo), work.output / "details"
        dialogs = evaluation_dialogs(workspace.output("ingest"), "test", store)
        if info.picture_width:
            dialogs = with_picture_vectors(dialogs, store.get)
            work.summary.update(with_picture_vector=sum(one.picture_vector is not None for one in dialogs))
        if info.settings.is_network and (unseen := set(settings.protocols) - set(info.settings.protocols)):
            warn(f"{variant} is scored under {', '.join(unseen)} too, but was not trained under it")
        model = load_resolver(folder) if info.settings.is_network else None
        system = (
            nullcontext(partial(predict, model)) if model else UNTRAINED_SYSTEMS[info.settings.system](info)
        )
        with system as resolve:
            scores: dict[str, Any] = {
                protocol: score_resolver(dialogs, resolve(dialogs, protocol), details, protocol)
                for protocol in settings.protocols
            }
        shown = sample(dialogs, RESOLVER_DIALOGS, lambda picture: store.labels(picture) is not None)
        for protocol in settings.protocols:
            alignments = {one.key: model and alignment(model, one, protocol) for one in shown}
            write_json(details / f"{protocol}-alignments.json", alignments)
        # One point of Yu et al.'s Figure 6, which DVC draws across experiments.
        point = {
            "visual_weight": info.settings.visual_weight,
            "f1": scores[settings.protocols[0]]["f1"],
        }
        write_plot(work, "visual_weight", [point] if model else [])
        work.summary.update(dialogs=len(dialogs), without_picture=sum(one.objects is None for one in dialogs))
        record_scores(workspace, "coref", folder, scores, work)
    found = ", ".join(f"{scores[protocol]['f1']:.1f} under {protocol}" for protocol in scores)
    say(f"F1 {found}, on {len(dialogs):,} {work.data} test dialogs")
