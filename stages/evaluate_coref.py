"""Score one variant of the resolver on VisPro's test split."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from viscoref._core.files import write_json
from viscoref._core.formats.boxes import write_box_predictions
from viscoref._core.formats.model_info import CorefInfo, read_info
from viscoref._core.formats.pictures import decode_picture
from viscoref._core.formats.predictions import CorefPrediction
from viscoref._core.formats.records import CorefDialog
from viscoref._core.metrics.boxes import fits_picture, score_boxes
from viscoref._core.metrics.picture_gain import resolver_gain
from viscoref._core.paths import Workspace
from viscoref._core.progress import counted, say, tracked, warn
from viscoref._core.settings import CorefProtocol
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.systems import UNTRAINED_SYSTEMS, load_resolver
from viscoref.pipelines.data.coref_data import box_dialogs, evaluation_dialogs, with_picture_vectors
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.alignments import alignment
from viscoref.pipelines.evaluation.box_predictions import predict_boxes
from viscoref.pipelines.evaluation.sample import RESOLVER_DIALOGS, sample
from viscoref.pipelines.evaluation.scoring import score_resolver
from viscoref.stages._evaluating import record_scores, write_plot
from viscoref.stages._publishing import Work, publishing


def run(workspace: Workspace, variant: str) -> None:
    settings, trained = workspace.settings.evaluate_coref, f"train_coref/{variant}"
    with publishing(
        __name__,
        workspace,
        workspace.evaluation("coref", variant),
        settings,
        (trained, "acquire", "ingest", "detect"),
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
            predicted = {protocol: resolve(dialogs, protocol) for protocol in settings.protocols}
        scores: dict[str, Any] = {
            protocol: score_resolver(dialogs, found, details, protocol)
            for protocol, found in predicted.items()
        }
        if model and (info.settings.visual_weight or info.picture_width):
            for protocol, found in predicted.items():
                scores[protocol] |= _picture_gain(model, dialogs, found, protocol)
            scores |= _box_scores(workspace, model, store, work)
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
    figures = ", ".join(f"{scores[protocol]['f1']:.1f} under {protocol}" for protocol in settings.protocols)
    say(f"F1 {figures}, on {counted(len(dialogs), f'{work.data} test dialog')}")


def _picture_gain(
    model: ResolverNetwork, dialogs: list[CorefDialog], found: list[CorefPrediction], protocol: CorefProtocol
) -> dict[str, Any]:
    rows = [
        row for row, one in enumerate(dialogs) if one.objects is not None or one.picture_vector is not None
    ]
    if not rows:
        return {}
    blind = [replace(dialogs[row], objects=None, picture_vector=None) for row in rows]
    return {
        "picture_gain": resolver_gain(blind, [found[row] for row in rows], predict(model, blind, protocol))
    }


def _box_scores(
    workspace: Workspace, model: ResolverNetwork, store: RegionStore, work: Work
) -> dict[str, Any]:
    """On the VD-Ref dialogs that training left out because their pictures are there."""
    chosen = box_dialogs(workspace.output("ingest"), store, model.info.settings)
    if not chosen:
        return {}
    files = {one.picture: one for one in picture_files(workspace)}
    golds, predictions = [], []
    for dialog, gold in tracked("dialogs with boxes", chosen):
        file, regions = files[dialog.picture], store.get(dialog.picture)
        picture = decode_picture(file.read(workspace.output("acquire")), file.place)
        if regions and fits_picture(gold, picture.size):
            golds.append(gold)
            predictions.append(predict_boxes(model, dialog, picture, regions))
    if scaled := len(chosen) - len(golds):
        warn(
            f"the boxes of {scaled:,} VD-Ref dialogs are not scored, because their pictures were scaled down"
        )
    work.summary.update(dialogs_with_boxes=len(golds), with_scaled_picture=scaled)
    write_box_predictions(work.output / "details" / "boxes.jsonlines", predictions)
    return {"boxes": score_boxes(golds, predictions)} if golds else {}
