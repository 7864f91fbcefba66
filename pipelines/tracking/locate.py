"""Finding the model that a command should use. MLflow is slow to import, so it is imported only if needed."""

import os
import re
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.model_info import BANK_FILE, READY_MODELS, READY_RANKER, read_any_info, unpackaged
from viscoref.core.paths import MAIN_VARIANT, Workspace
from viscoref.core.settings import Task
from viscoref.pipelines.tracking.model_hub import fetch_from_hub, is_hub_id
from viscoref.pipelines.tracking.pulled import PACKAGED, champions_folder, pulled_record

# Two letters or more, because "C:/" is a drive.
_URI = re.compile(r"[a-z][a-z0-9+-]+:/")
_SERVER_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")


def model_folder(task: Task, model: str | Path | None) -> Path:
    if model is not None:
        return named_model(model)
    workspace = nearest_workspace()
    folder = workspace_model(workspace, task)
    if task == "dialog" and not folder.is_dir() and not workspace.settings.run.dialog:
        raise InputError(
            "this workspace trains no ranker; make one that does with `viscoref init DIR --profile cpu`, "
            "or name a ranker with --model"
        )
    return folder


def resolver_folder(model: str | Path | None) -> Path:
    return _real_model("coref", READY_MODELS["ready"]) if model is None else named_model(model)


def ranker_folder(model: str | Path | None) -> Path:
    return _real_model("dialog", READY_RANKER) if model is None else named_model(model)


def _real_model(task: Task, ready: Path) -> Path:
    """Resolving and answering need no workspace, and use the demo's model only if it is named."""
    if workspace := Workspace.nearest():
        folder = workspace_model(workspace, task)
        if folder.is_dir() and not read_any_info(folder).synthetic:
            return folder
    return ready


def nearest_workspace() -> Workspace:
    workspace = Workspace.nearest()
    if workspace is None:
        raise InputError(f"{Path.cwd()} is in no workspace; go to one, or name a model with --model")
    return workspace


def workspace_model(workspace: Workspace, task: Task) -> Path:
    """The champion's folder, or else the main model's, which may not exist."""
    # Only `retrain` makes champions, so a workspace that it has never run in needn't wait for MLflow.
    has_store = workspace.mlflow_store.exists() and workspace.retraining.exists()
    if workspace.uses_server or (has_store and not pulled_record(workspace)):
        from viscoref.pipelines.tracking.registry import Registry

        registry = Registry(workspace, task)
        if champion := registry.champion():
            return unpackaged(registry.folder(champion))
    if (pulled := pulled_record(workspace)) and (name := workspace.registered_name(task)) in pulled.champions:
        return unpackaged(champions_folder(workspace) / name / PACKAGED)
    return workspace.output(f"train_{task}", MAIN_VARIANT)


def folder_with_answers(ranker: Path) -> Path:
    """A registered ranker lacks the user's own answers, so in a workspace it takes the main model's."""
    workspace = Workspace.nearest()
    if ranker.parent.name != "artifacts" or (ranker / BANK_FILE).exists() or not workspace:
        return ranker
    main = workspace.output("train_dialog", MAIN_VARIANT)
    return main if (main / BANK_FILE).exists() and not workspace.synthetic else ranker


def named_model(model: str | Path) -> Path:
    if isinstance(model, str) and model in READY_MODELS:
        return READY_MODELS[model]
    if model == READY_RANKER.name:
        return READY_RANKER
    if isinstance(model, str) and _URI.match(model):
        return unpackaged(_fetched(model))
    if isinstance(model, str) and is_hub_id(model):
        return fetch_from_hub(model)
    return unpackaged(Path(model).expanduser())


def _fetched(uri: str) -> Path:
    workspace = Workspace.nearest()
    # Left alone, MLflow would make an empty store in the current folder.
    if (
        uri.startswith(("models:", "runs:"))
        and not _has_server()
        and not (workspace and workspace.mlflow_store.exists())
    ):
        raise InputError(
            f"there is no MLflow store to look {uri} up in; go to its workspace, or set MLFLOW_TRACKING_URI"
        )

    from viscoref.pipelines.tracking.registry import fetch
    from viscoref.pipelines.tracking.runs import Tracker

    if workspace and not _has_server() and workspace.mlflow_store.exists():
        Tracker(workspace)  # opening the store mends it, if the workspace was moved
    return fetch(uri, workspace.tracking_uri if workspace else None)


def _has_server() -> bool:
    return any(map(os.environ.get, _SERVER_VARIABLES))
