"""`viscoref serve`."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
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
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free port is taken.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback, VISCOREF_TOKEN must be set.")
    ] = "127.0.0.1",
) -> None:
    """Answer POST /resolve and POST /answer, with a page to try them at /."""
    token, in_address = _token_for(host), f"[{host}]" if ":" in host else host
    with listen_on(port, host) as listener:
        folders = _named_models(model) if model else _default_models()

        from viscoref.api.server import Model, http_server

        models: dict[str, Model] = {}
        with plain_warnings():
            resolver = viscoref.Resolver(folders["coref"]) if "coref" in folders else None
            ranker = viscoref.Ranker(folders["dialog"]) if "dialog" in folders else None
        if resolver:
            models["resolve"] = lambda dialog, rewriting: resolver._with(rewriting).resolve(dialog)
        if ranker:
            models["answer"] = lambda dialog, _: ranker.answer(dialog)
        say_if_synthetic(any(one.synthetic for one in (resolver, ranker) if one))
        for method, route in (*(("POST", one) for one in models), ("GET", "")):
            print(f"{method} http://{in_address}:{listener.getsockname()[1]}/{route}", flush=True)
        with suppress(KeyboardInterrupt):
            http_server(models, in_address, token).run([listener])


def _token_for(host: str) -> str | None:
    """Never from an argument, because other users can list those."""
    try:
        is_loopback = host == "localhost" or ip_address(host).is_loopback
    except ValueError as error:
        raise InputError(f"--host {host!r} is no IP address; give one, such as 0.0.0.0 for all") from error
    token = os.environ.get("VISCOREF_TOKEN", "").strip()
    if not re.fullmatch("[ -~]*", token):
        raise InputError("VISCOREF_TOKEN has a character that a header can't carry; use only ASCII")
    if not (token or is_loopback):
        raise InputError(f"other machines can reach --host {host}; set VISCOREF_TOKEN to a long secret")
    return token or None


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
