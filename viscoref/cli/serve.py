"""`viscoref serve`."""

import os
import re
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import viscoref
from viscoref.cli.notices import plain_warnings, say_if_synthetic
from viscoref.cli.ports import listen_on
from viscoref.cli.skinny import explaining_missing_libraries
from viscoref.core.errors import InputError, loading_for_every_dialog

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
        from viscoref.core.model_info import READY_RANKER

        folders = _models(model)

        from viscoref.api.server import Model, http_server

        models: dict[str, Model] = {}
        with plain_warnings():
            resolver = viscoref.Resolver(folders["coref"]) if "coref" in folders else None
            # Few who want a resolver would wait for the ready ranker's weights.
            is_wanted = "dialog" in folders and (model or folders["dialog"] != READY_RANKER)
            ranker = _ranker(folders["dialog"]) if is_wanted else None
        if resolver:
            models["resolve"] = lambda dialog, rewriting: resolver._with(rewriting).resolve(dialog)
        if "dialog" in folders:
            models["answer"] = lambda dialog, _: _ranker(folders["dialog"]).answer(dialog)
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


def _models(names: list[str] | None) -> "dict[Task, Path]":
    from viscoref.core.model_info import read_task
    from viscoref.pipelines.tracking.locate import named_model, ranker_folder, resolver_folder

    if not names:
        return {"coref": resolver_folder(None), "dialog": ranker_folder(None)}
    folders = {read_task(folder): folder for folder in map(named_model, names)}
    if len(folders) < len(names):
        raise InputError("--model names two models of one kind; give at most one resolver and one ranker")
    return folders


@cache
def _ranker(folder: Path) -> "viscoref.Ranker":
    with explaining_missing_libraries(), loading_for_every_dialog():
        return viscoref.Ranker(folder)
