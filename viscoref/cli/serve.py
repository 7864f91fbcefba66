"""`viscoref serve`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import viscoref
from viscoref.cli.notices import plain_warnings, say_if_synthetic
from viscoref.cli.ports import listen_on
from viscoref.core.errors import InputError

if TYPE_CHECKING:
    from viscoref.core.settings import Task


def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="A model's folder, MLflow URI or hub id, in place of the workspace's models. "
            "Give it twice for a resolver and a ranker.",
            show_default=False,
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port, on 127.0.0.1. With 0, any free one is taken.")
    ] = 8000,
) -> None:
    """Answer POST /resolve and POST /answer, for programs on this machine."""
    with listen_on(port) as listener:
        folders = _named_models(model) if model else _default_models()

        import uvicorn

        from viscoref.api.server import Model, application

        models: dict[str, Model] = {}
        with plain_warnings():
            resolver = viscoref.Resolver(folders["coref"]) if "coref" in folders else None
            ranker = viscoref.Ranker(folders["dialog"]) if "dialog" in folders else None
        if resolver:
            models["resolve"] = resolver.resolve
        if ranker:
            models["answer"] = ranker.answer
        say_if_synthetic(any(one.synthetic for one in (resolver, ranker) if one))
        for route in models:
            print(f"POST http://127.0.0.1:{listener.getsockname()[1]}/{route}", flush=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(application(models), log_level="warning")).run([listener])


def _named_models(names: list[str]) -> "dict[Task, Path]":
    from viscoref.core.model_info import read_task
    from viscoref.pipelines.tracking.locate import named_model

    folders = {read_task(folder): folder for folder in map(named_model, names)}
    if len(folders) < len(names):
        raise InputError("--model names two models of one kind; give at most one resolver and one ranker")
    return folders


def _default_models() -> "dict[Task, Path]":
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.tracking.locate import resolver_folder, workspace_model

    folders: dict[Task, Path] = {"coref": resolver_folder(None)}
    if (workspace := Workspace.nearest()) and (ranker := workspace_model(workspace, "dialog")).is_dir():
        folders["dialog"] = ranker
    return folders
