"""The rehearsal: the real stages, in a workspace that is thrown away."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from viscoref.core.errors import ResourceError
from viscoref.core.files import remove, write_json
from viscoref.core.locks import exclusive
from viscoref.core.paths import Workspace
from viscoref.core.resources import asked_resources, usable_threads, uses_cluster_or_gpus
from viscoref.core.settings import TASKS, Section, TrainSettings, path_settings
from viscoref.pipelines.rehearsal.measuring import measure
from viscoref.pipelines.rehearsal.projecting import Cost, Projection, amounts, project
from viscoref.pipelines.rehearsal.sampling import cut_to_sample, listed_pictures, tolerated_share
from viscoref.pipelines.runtime.storage import Storage, shared_storage
from viscoref.pipelines.runtime.work_folders import lock_of

# Each is for a `size` of 1. With the first two left out, twelve steps have ten, of which a pointer takes one.
_STEPS, _HOLDOUT_DIALOGS = 12, 4
_MAX_STEPS = 100
_SIZE_OF_A_GPU, _CORES_IN_A_SIZE = 4, 4
_PICTURES_FOR_A_WORKER = 32  # one shard
_NOT_LINKED = {".viscoref", ".dvc", ".git", "outputs", "params.yaml", "dvc.lock"}
_WITHHELD_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "VISCOREF_STORAGE")


def rehearse(workspace: Workspace) -> list[Projection]:
    """Of a run in which no stage is up to date. The current folder must be in the workspace."""
    with _throwaway(workspace) as (root, environment):
        size, workers = _size_and_workers()
        copy = _with_settings(workspace, root, size=None)
        # These two read every file, so that a bad record is found wherever it is.
        found = [
            project(stage, *measure(copy, stage, environment, in_parts=False), {}, {})
            for stage in ("acquire", "ingest")
        ]
        whole = amounts(copy, is_sample=False)
        cut_to_sample(copy, size, workers * _PICTURES_FOR_A_WORKER)
        pictures = int(whole["detect"][""]), len(listed_pictures(copy))
        limit = tolerated_share(workspace.settings.detect.max_rejected_share, *pictures)
        copy = _with_settings(workspace, root, size, max_rejected_share=limit)
        sample = amounts(copy, is_sample=True)
        for stage in _later_stages(workspace):
            took, timings = measure(copy, stage, environment)
            found.append(project(stage, took, timings, sample.get(stage, {}), whole.get(stage, {})))
    return [_with_replicates(one, found, workspace) if one.stage == "seeds" else one for one in found]


def _later_stages(workspace: Workspace) -> list[str]:
    by_variant = [
        f"{verb}_{task}@{variant}"
        for verb in ("train", "evaluate")
        for task in TASKS
        for variant in workspace.settings.enabled(task)
    ]
    return ["analyse", "select", "options", "detect", *by_variant, "baselines", "seeds", "report"]


def _with_replicates(seeds: Projection, found: list[Projection], workspace: Workspace) -> Projection:
    settings = workspace.settings
    trained = tuple(
        f"_{task}@{name}"
        for task in TASKS
        for name in settings.enabled(task)
        if isinstance(settings.variant(task, name), TrainSettings)
    )
    costs = [
        seeds.cost,
        *[one.cost for one in found if one.stage.endswith(trained)] * (settings.run.seeds - 1),
    ]
    return Projection(seeds.stage, seeds.rehearsed_seconds, Cost.of_all(costs))


@contextmanager
def _throwaway(workspace: Workspace) -> Iterator[tuple[Path, dict[str, str]]]:
    """Give its folder and its stages' environment. After a failure the folder stays, with its logs."""
    root, storage = workspace.work / "rehearsal", shared_storage()
    storage = storage and storage / "work" / root.name
    environment = {name: value for name, value in os.environ.items() if name not in _WITHHELD_VARIABLES}
    with exclusive(lock_of(root), f"another process is working in {root}"):
        if storage:
            _try_storage(storage)
            environment["VISCOREF_STORAGE"] = storage.uri
        try:
            _try_tracking(workspace)
            _lay_out(workspace, root)
            yield root, environment
            remove(root)
        finally:
            if storage:
                with suppress(ResourceError):  # the first failure is the one to show
                    storage.remove()


def _try_storage(storage: Storage) -> None:
    try:
        storage.remove()
        (storage / "trial").write(b"")
    except OSError as error:
        raise ResourceError(
            f"the storage {storage} can't be written to ({error.strerror}); change it or its rights"
        ) from error


def _try_tracking(workspace: Workspace) -> None:
    """The stages' own runs go to the throwaway workspace's store, so the user's server is tried here."""
    if not workspace.uses_server:
        return
    from viscoref.pipelines.tracking.runs import Tracker

    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # it would lead to a deleted run
    tracker = Tracker(workspace)
    run = tracker.start("coref", "rehearsal", workspace.synthetic, {}, {})
    try:
        with run, tempfile.TemporaryDirectory() as folder:
            write_json(Path(folder, "trial.json"), {})
            run.attach(Path(folder))
    finally:
        run.delete()


def _lay_out(workspace: Workspace, root: Path) -> None:
    remove(root)
    copy = Workspace.at(root)
    # A fixed key, so that a cluster's nodes replace their copies of its files and don't pile them up.
    write_json(copy.state / "seed", workspace.key)
    # What is downloaded stays for the real run.
    workspace.downloads.mkdir(exist_ok=True)
    links = [workspace.downloads, *(one for one in workspace.root.iterdir() if one.name not in _NOT_LINKED)]
    # A setting may name the model of a variant that is switched off.
    links += [
        model
        for model in workspace.output("train_coref").glob("*")
        if model.name not in workspace.settings.run.coref
    ]
    for path in links:
        (link := root / path.relative_to(workspace.root)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)


def _with_settings(workspace: Workspace, root: Path, size: int | None, **detect: float) -> Workspace:
    """The user's settings, and with a `size` few steps."""
    settings = workspace.settings
    params = settings.model_dump(by_alias=True)
    params["run"]["seeds"] = 1
    params["acquire"]["folder"] = str(workspace.data)
    params["analyse"] |= _from_elsewhere(workspace, settings.analyse)
    params["detect"] |= _from_elsewhere(workspace, settings.detect) | detect
    if size:
        params["options"]["holdout_dialogs"] = min(settings.options.holdout_dialogs, _HOLDOUT_DIALOGS * size)
    for task in TASKS:
        for name in settings.enabled(task):
            variant = settings.variant(task, name)
            changes = _from_elsewhere(workspace, variant) | (_few_steps(variant, size) if size else {})
            params["variants"][task][name] = settings.changes(task, name) | changes
    YAML().dump(params, root / "params.yaml")
    return Workspace.at(root)


def _few_steps(variant: Section, size: int) -> dict[str, Any]:
    most = min(_STEPS * size, _MAX_STEPS)
    limits = {"steps": most, "teacher_steps": most, "dense_steps": 2}
    changes = {name: min(value, limits[name]) for name, value in variant if name in limits}
    return changes | ({"validate_every": most} if changes else {})


def _from_elsewhere(workspace: Workspace, section: Section) -> dict[str, str]:
    """The settings that only the real workspace's folder or MLflow store can make sense of."""
    changes = {}
    for name, value in path_settings(section).items():
        if value.startswith(("models:", "runs:")):
            from viscoref.pipelines.tracking.locate import named_model

            changes[name] = str(named_model(value))
        elif ".." in Path(value).parts:
            changes[name] = str((workspace.root / value).resolve())
    return changes


def _size_and_workers() -> tuple[int, int]:
    """Faster machines get a larger sample, so that their times can be told from noise."""
    if not uses_cluster_or_gpus():
        cores = usable_threads()
        return max(cores // _CORES_IN_A_SIZE, 1), asked_resources().workers or min(cores, 4)
    from viscoref.pipelines.runtime.cluster import plan_workers, ray_cluster

    with ray_cluster():
        workers = plan_workers(at_most=sys.maxsize)
    each = _SIZE_OF_A_GPU if workers.use_gpu else workers.cpus / _CORES_IN_A_SIZE
    return max(int(workers.count * each), 1), workers.count
