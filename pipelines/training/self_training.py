"""Self-training: a teacher learns from the labelled dialogs, and labels those that select picked."""

import time
from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, write_json
from viscoref.core.progress import say
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.corpora.records import CorefDialog, Pronoun
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS
from viscoref.english.analysis import Span
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.self_labels import model_labelled
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.data.coref_data import CorefData, sample_outside
from viscoref.pipelines.runtime.jobs import Job, SavedModel, run_jobs
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.training.coref import CorefTask

_DIALOGS_IN_SHARD = 256


def unlabelled_dialogs(
    selected: Path, data: CorefData, settings: TrainedResolverSettings
) -> list[CorefDialog]:
    """Sample as many dialogs as self-training will read, none of them labelled or in an evaluation split."""
    wanted = ceil(settings.steps * settings.self_training_share) * settings.batch_size
    chosen = sample_outside(data.excluded, DIALOGS.read_folder(selected / "train"), wanted, settings.seed)
    if not chosen:
        raise InputError(
            "self-training needs unlabelled dialogs, and select picked none outside VisPro and VD-Ref; "
            "add visdial_1.0_train.json, or set train_coref.self_training_share to 0"
        )
    return chosen


def with_teacher_labels(
    task: CorefTask, unlabelled: list[CorefDialog], scratch: Path, shared: Storage
) -> tuple[CorefTask, dict[str, float]]:
    """Train a teacher, let it label the dialogs, and return the student's task and the teacher's metrics.

    Work that a stopped run finished is reused.
    """
    from viscoref.pipelines.training.ray_train import fit

    settings, teacher, record = task.settings, scratch / "teacher", scratch / "teacher.json"
    start = task.addresses["start"].path if "start" in task.addresses else None
    # A teacher with an encoder of its own can neither take the start's weights nor pass on its own.
    teachers_start, students_start = (None, start) if settings.teacher_encoder else (start, teacher)
    if not record.exists():
        started = time.monotonic()
        info = task.info.model_copy(update={"settings": settings.teacher})
        teacher_task = CorefTask(info, task.data, teachers_start)
        teacher_task.build_model()  # fetches the encoder once for all workers
        best = fit(teacher_task, shared / "teaching", teacher, label="teacher's steps").best
        say(f"the teacher has validation F1 {best['val/f1']:.1f}")
        saved = SavedModel(teacher, settings.system, load_resolver)
        COREF_DIALOGS.write(
            scratch / "model-labelled.parquet", _labelled(saved, unlabelled, shared / "labels")
        )
        write_json(record, {"seconds": time.monotonic() - started, "val_f1": best["val/f1"]})
    data = replace(task.data, model_labelled=COREF_DIALOGS.read(scratch / "model-labelled.parquet"))
    return CorefTask(task.info, data, students_start), read_json(record)


def _labelled(
    teacher: SavedModel[ResolverNetwork], unlabelled: list[CorefDialog], finished: Storage
) -> Iterator[CorefDialog]:
    labelling = Job(_labels, unlabelled, tuple[list[Span], list[Pronoun]], _DIALOGS_IN_SHARD)
    labels = run_jobs(teacher, {"labels": labelling}, finished)["labels"]
    for dialog, (phrases, pronouns) in zip(unlabelled, labels, strict=True):
        yield replace(dialog, caption_phrases=phrases, pronouns=pronouns)


def _labels(teacher: ResolverNetwork, dialogs: list[CorefDialog]) -> list[tuple[object, object]]:
    return [(one.caption_phrases, one.pronouns) for one in model_labelled(teacher, dialogs)]
