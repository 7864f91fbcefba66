"""Fit one variant of the resolver."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import folder_digest
from viscoref.core.model_info import CorefInfo, read_info, write_info
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.rehearsing import thinned, timed
from viscoref.core.resolver_settings import EndToEndSettings, FineTunedSettings, TrainedResolverSettings
from viscoref.models.coref.object_choice import ObjectChooser
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.data.coref_data import CorefData, caption_phrases, load_coref_data
from viscoref.pipelines.data.pointer_texts import pointer_texts
from viscoref.pipelines.data.published import published_vispro
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.data.training_objects import TrainingObjects
from viscoref.pipelines.runtime.cluster import ray_cluster
from viscoref.pipelines.training.calibrating import calibration_of
from viscoref.pipelines.training.caption_guessing import guessing_dialogs, with_caption_guesser
from viscoref.pipelines.training.coref import CorefTask
from viscoref.pipelines.training.object_choosing import object_chooser
from viscoref.pipelines.training.recording import record_training
from viscoref.pipelines.training.self_training import unlabelled_dialogs, with_teacher_labels
from viscoref.stages._publishing import Work, publishing
from viscoref.stages._reusing import reuse_model, write_settings_for_use
from viscoref.stages._starting import shaped_like, start_folder
from viscoref.stages._training import record_untrained, train


def run(workspace: Workspace, variant: str) -> None:
    settings = workspace.settings.coref_variant(variant)
    self_training = isinstance(settings, TrainedResolverSettings) and settings.self_training_share > 0
    inputs = ("ingest", "analyse", "detect", *["select"] * self_training)
    target, start = workspace.output("train_coref", variant), start_folder(workspace, variant)
    started_from = {"start_from": folder_digest(start)} if start else None
    with publishing(__name__, workspace, target, settings, inputs, other_inputs=started_from) as work:
        if reuse_model(workspace, "coref", variant, work):
            write_settings_for_use(workspace, variant, work)
            return
        if not isinstance(settings, TrainedResolverSettings):
            write_info(work.output, _info_and_data(workspace, variant, work, None)[0])
            record_untrained(workspace, "coref", variant, {"system": settings.system}, work)
            return
        task = build_task(workspace, variant, work, start)
        upstream = {
            "analyse": workspace.settings.analyse.model_dump(),
            "detect": task.info.detect.model_dump(),
        }
        teacher = None
        with ray_cluster() if self_training else nullcontext():
            if self_training:
                unlabelled = unlabelled_dialogs(workspace.output("select") / "dialogs", task.data, settings)
                objects = TrainingObjects(workspace.output("ingest"), RegionStore(workspace.output("detect")))
                task, teacher = with_teacher_labels(
                    task, objects.added_to(unlabelled), work.scratch, work.shared
                )
                work.summary.update(model_labelled=len(unlabelled))
            finish = partial(_fit_the_rest, workspace, task, start, work.output)
            train(workspace, "coref", variant, task, work, upstream, teacher, then=finish)
        record_training(work.output, task.data, task.settings)
        write_settings_for_use(workspace, variant, work)


def _has_word_heads(start: Path | None) -> bool:
    """Such a model brings its own caption guesser, or has learnt to do without one."""
    return start is not None and getattr(read_info(start, CorefInfo).settings, "pointer_share", 0) < 1


def _fit_the_rest(workspace: Workspace, task: CorefTask, start: Path | None, folder: Path) -> None:
    """Neither part changes the network."""
    model = load_resolver(folder)
    with timed("calibration"):
        calibration_of(model, task.data).save(folder)
    store = RegionStore(workspace.output("detect"))
    chooser = object_chooser(workspace.output("ingest"), store, task.data, task.settings)
    if chooser := chooser or (ObjectChooser.saved(start) if start else None):
        chooser.save(folder)


def build_task(workspace: Workspace, variant: str, work: Work, start: Path | None = None) -> CorefTask:
    info, data = _info_and_data(workspace, variant, work, start)
    val_texts = {name: thinned(own) for name, own in data.val_texts.items()}
    return CorefTask(info, replace(data, val=thinned(data.val), val_texts=val_texts), start)


def _info_and_data(
    workspace: Workspace, variant: str, work: Work, start: Path | None
) -> tuple[CorefInfo[Any], CorefData]:
    settings, store = workspace.settings.coref_variant(variant), RegionStore(workspace.output("detect"))
    if isinstance(settings, FineTunedSettings) and "pool" not in settings.protocols:
        settings = settings.model_copy(update={"pool_loss_weight": 0.0})  # its scorer would stay untrained
    data = load_coref_data(workspace.output("ingest"), workspace.output("analyse"), store, settings, start)
    work.summary.update(
        vispro=len(data.vispro),
        vd_ref=len(data.vd_ref),
        val=len(data.val),
        without_picture=len(data.without_picture),
        left_out=dict(data.left_out),
    )
    say(
        f"{len(data.vispro):,} VisPro and {len(data.vd_ref):,} VD-Ref dialogs, "
        f"{len(data.without_picture):,} with no objects; {data.left_out['in_evaluation']:,} are kept out "
        "because they are in val or test"
    )
    if known := data.left_out["val_trained_on"]:
        say(f"validation leaves out {counted(known, 'dialog')} that start_from's model trained on")
    if data.chats:
        work.summary.update(chats=len(data.chats))
        validating = sum(one.source == "chat" for one in data.val)
        say(f"{counted(len(data.chats), 'chat')} to train on, and {validating:,} to choose the checkpoint")
    if isinstance(settings, FineTunedSettings) and settings.pointer_share:
        texts, val_texts = pointer_texts(data, settings.shares, workspace.output("ingest"))
        if not any(text.labels for own in texts.values() for text in own):
            raise InputError(
                "no corpus with a share has a labelled pronoun for the pointer to train on; "
                "give chats or your own data a share in train_coref.corpora"
            )
        val_texts = {name: new for name, own in val_texts.items() if (new := data.learnt_earlier.others(own))}
        if not val_texts and settings.pointer_share == 1:
            raise InputError(
                "no corpus with a share has a new text for choosing the checkpoint; "
                "give chats a share in train_coref.corpora"
            )
        data = replace(data, texts=texts, val_texts=val_texts)
        work.summary.update(texts={name: len(own) for name, own in texts.items()})
        say(f"the pointer trains on {', '.join(f'{len(own):,} of {name}' for name, own in texts.items())}")
    picture_width = None
    if isinstance(settings, EndToEndSettings) and settings.picture_vector:
        vectors = [one.picture_vector for one in data.vispro if one.picture_vector is not None]
        if not vectors:
            raise InputError(
                f"{variant} reads a picture's vector, and no training dialog has one; add the pictures"
            )
        picture_width = len(vectors[0])
        work.summary.update(with_picture_vector=len(vectors))
        say(f"a picture's vector was found for {counted(len(vectors), 'VisPro dialog')}; others get zeros")
    published = set(caption_phrases(published_vispro(workspace.output("ingest"))))
    info: CorefInfo[Any] = CorefInfo(
        synthetic=work.synthetic,
        detect=store.detector.without_encoder,
        settings=settings,
        negatives=sorted(data.negatives, key=lambda phrase: phrase not in published),
        published_negatives=sum(phrase in published for phrase in data.negatives),
        has_published_words=True,
        picture_width=picture_width,
    )
    if start:
        info, data = shaped_like(start, info, data)
    if isinstance(settings, FineTunedSettings) and settings.guesses_captions and not _has_word_heads(start):
        ingested = workspace.output("ingest")
        examples = guessing_dialogs(ingested, data.excluded, settings, TrainingObjects(ingested, store))
        info, data = with_caption_guesser(info, data, examples, work.shared / "guesser")
        work.summary.update(for_guessing_captions=len(examples))
    return info, data
