"""Finding the model that a command should use."""

from pathlib import Path

from viscoref._errors import InputError
from viscoref._settings import Task
from viscoref._workspace import MAIN_VARIANT, Workspace


def model_folder(task: Task, model: str | Path | None) -> Path:
    if model is not None:
        return Path(model).expanduser()
    workspace = Workspace.nearest()
    if workspace is None:
        raise InputError(f"{Path.cwd()} is in no workspace; go to one, or name a model with --model")
    return workspace.output(f"train_{task}", MAIN_VARIANT)
