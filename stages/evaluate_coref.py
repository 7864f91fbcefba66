"""Score one variant of the resolver on the test dialogs that it has not trained on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from viscoref.core.files import write_json
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say, warn
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.corpora.boxes import BoxPrediction, GoldBoxes, write_box_predictions
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.rewrites import REWRITE_CASES
from viscoref.corpora.trained_on import TrainedOn
from viscoref.models.coref.systems import UNTRAINED_SYSTEMS
from viscoref.pipelines.data.coref_data import box_dialogs, evaluation_dialogs, with_picture_vectors
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.box_predictions import Naming
from viscoref.pipelines.evaluation.comparisons import LEFT_OUT_FILE
from viscoref.pipelines.evaluation.resolver_jobs import (
    ResolverJob,
    SentPicture,
    alignments_job,
    boxes_job,
    links_job,
    resolving_jobs,
    saved_resolver,
)
from viscoref.pipelines.evaluation.resolving import Cases
from viscoref.pipelines.evaluation.sample import RESOLVER_DIALOGS, sample
from viscoref.pipelines.evaluation.scoring import score_resolver
from viscoref.pipelines.runtime.jobs import SavedModel, run_jobs
from viscoref.resolving.loading import LoadedResolver
from viscoref.scores.boxes import score_boxes
from viscoref.scores.picture_gain import resolver_gain
from viscoref.scores.resolved import f1_scores
from viscoref.scores.rewrites import COUNTS, rewrite_scores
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
        info, cases = read_info(folder, CorefInfo), _new_cases(workspace, folder, store, work)
        if info.picture_width:
            cases = replace(cases, dialogs=with_picture_vectors(cases.dialogs, store.get))
            work.summary.update(
                with_picture_vector=sum(one.picture_vector is not None for one in cases.dialogs)
            )
        dialogs = cases.dialogs
        shown = sample(dialogs, RESOLVER_DIALOGS, lambda picture: store.labels(picture) is not None)
        points = []  # one of Yu et al.'s Figure 6, which DVC draws across experiments
        if isinstance(info.settings, TrainedResolverSettings):
            scores = _score_resolving(folder, info, cases, work)
            scores |= _score_network(workspace, folder, info, dialogs, shown, store, work)
            if first := scores.get(settings.protocols[0]):
                points = [{"visual_weight": info.settings.visual_weight, "f1": first["f1"]}]
        else:
            scores = _score_untrained(workspace, info, dialogs, shown, work) if dialogs else {}
        write_plot(work, "visual_weight", points)
        work.summary.update(dialogs=len(dialogs), without_picture=sum(one.objects is None for one in dialogs))
        record_scores(workspace, "coref", folder, scores, work)
    figures = ", ".join(f"{name} {one['f1']:.1f}" for name, one in scores.items() if "f1" in one)
    say(f"F1 on {counted(len(cases), f'{work.data} test dialog')}: {figures or 'none'}")


def _new_cases(workspace: Workspace, folder: Path, store: RegionStore, work: Work) -> Cases:
    ingested, trained_on = workspace.output("ingest"), TrainedOn.saved(folder)
    every = Cases(
        evaluation_dialogs(ingested, "test", store),
        list(REWRITE_CASES.read_folder(ingested / "rewrites" / "test")),
    )
    new = every.without(trained_on, "the test files", "add others, or set train_coref.start_from to null")
    if known := len(every) - len(new):
        say(f"left out {counted(known, 'test dialog')} that this model's ancestors trained on")
        work.summary.update(trained_on=known)
    if new.rewrites:
        work.summary.update(rewrites=len(new.rewrites))
    rows = {
        name: [row for row, one in enumerate(own) if one in trained_on] for name, own in vars(every).items()
    }
    write_json(work.output / "details" / LEFT_OUT_FILE, rows)
    return new


def _score_resolving(folder: Path, info: CorefInfo[Any], cases: Cases, work: Work) -> dict[str, Any]:
    """The model is loaded as `Resolver` loads it."""
    model = SavedModel(folder, info.settings.system, LoadedResolver.saved)
    found, scores = run_jobs(model, resolving_jobs(cases), work.shared / "resolving"), {}
    counts = {"resolved": found["resolved"], "rewrites": [COUNTS[one] for one in found["rewrites"]]}
    if cases.dialogs:
        scores["resolved"] = f1_scores(counts["resolved"])
    if cases.rewrites:
        scores["rewrites"] = rewrite_scores(found["rewrites"])
    for name in scores:
        write_json(work.output / "details" / f"{name}-tallies.json", [one.tally for one in counts[name]])
    return scores


def _score_untrained(
    workspace: Workspace, info: CorefInfo, dialogs: list[CorefDialog], shown: list[CorefDialog], work: Work
) -> dict[str, Any]:
    details, scores = work.output / "details", {}
    with UNTRAINED_SYSTEMS[info.settings.system](info) as resolve:
        for protocol in workspace.settings.evaluate_coref.protocols:
            scores[str(protocol)] = score_resolver(dialogs, resolve(dialogs, protocol), details, protocol)
            write_json(details / f"{protocol}-alignments.json", {one.key: None for one in shown})
    return scores


def _score_network(
    workspace: Workspace,
    folder: Path,
    info: CorefInfo[Any],
    dialogs: list[CorefDialog],
    shown: list[CorefDialog],
    store: RegionStore,
    work: Work,
) -> dict[str, Any]:
    protocols, details = (
        workspace.settings.evaluate_coref.protocols if dialogs else [],
        work.output / "details",
    )
    pointer_share = getattr(info.settings, "pointer_share", 0)
    if pointer_share == 1 and "pool" in protocols:
        say(f"{folder.name} has only a pointer, so it has no score under pool")
        protocols = [one for one in protocols if one != "pool"]
    if unseen := set(protocols) - info.settings.trained_protocols:
        warn(f"{folder.name} is scored under {', '.join(unseen)} too, but was not trained under it")
    sees = pointer_share < 1 and bool(info.settings.visual_weight or info.picture_width)
    rows = [
        row
        for row, one in enumerate(dialogs)
        if sees and (one.objects is not None or one.picture_vector is not None)
    ]
    blind = [replace(dialogs[row], objects=None, picture_vector=None) for row in rows]
    # The VD-Ref dialogs that training left out because their pictures are there.
    boxed = []
    if sees or pointer_share:
        boxed = box_dialogs(workspace.output("ingest"), store, info.settings, TrainedOn.saved(folder))
    jobs = {"boxes": _boxes_job(workspace, folder, boxed, store)} if boxed else {}
    for protocol in protocols:
        jobs[protocol] = links_job(dialogs, protocol)
        jobs[f"{protocol}-unseen"] = links_job(blind, protocol)
        jobs[f"{protocol}-alignments"] = alignments_job(shown, protocol)
    found = run_jobs(saved_resolver(folder, info), jobs, work.shared / "jobs")

    scores: dict[str, Any] = {}
    for protocol in protocols:
        scores[protocol] = score_resolver(dialogs, found[protocol], details, protocol)
        if blind:
            seen = [found[protocol][row] for row in rows]
            scores[protocol]["picture_gain"] = resolver_gain(blind, seen, found[f"{protocol}-unseen"])
        alignments = zip((one.key for one in shown), found[f"{protocol}-alignments"], strict=True)
        write_json(details / f"{protocol}-alignments.json", dict(alignments))
    return scores | (_box_scores([gold for _, gold in boxed], found["boxes"], work) if boxed else {})


def _boxes_job(
    workspace: Workspace, folder: Path, boxed: list[tuple[CorefDialog, GoldBoxes]], store: RegionStore
) -> ResolverJob:
    files, base = {one.picture: one for one in picture_files(workspace)}, workspace.output("acquire")
    return boxes_job(
        boxed,
        lambda name: SentPicture(files[name].read(base), files[name].place, store.get(name)),
        Naming.saved(folder),
    )


def _box_scores(every: list[GoldBoxes], found: list[BoxPrediction | None], work: Work) -> dict[str, Any]:
    golds = [gold for gold, own in zip(every, found, strict=True) if own]
    predictions = [own for own in found if own]
    if scaled := len(every) - len(golds):
        warn(
            f"the boxes of {scaled:,} VD-Ref dialogs are not scored, because their pictures were scaled down"
        )
    work.summary.update(dialogs_with_boxes=len(golds), with_scaled_picture=scaled)
    write_box_predictions(work.output / "details" / "boxes.jsonlines", predictions)
    return {"boxes": score_boxes(golds, predictions)} if golds else {}
