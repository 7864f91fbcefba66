"""What the commands print. Results go to stdout; progress, warnings and errors go to stderr."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console

from viscoref.core.errors import InputError

# Markup and emoji codes are off, so that users' text and paths stay as they are.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value, and nothing else, on stdout.")]
OverwriteFlag = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file even if it is not this command's earlier output.")
]
KeyOption = Annotated[
    list[str] | None,
    typer.Option(
        "--key",
        metavar="FIELD=NAME",
        help="The file's own key or column for id, order, role, speaker, text, question, answer, turns, "
        "caption, picture or options. Repeat it for each.",
        show_default=False,
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        help="A model's folder, MLflow URI or hub id, in place of the workspace's.", show_default=False
    ),
]


def named_keys(flags: list[str] | None) -> dict[str, str]:
    if wrong := [flag for flag in flags or [] if "=" not in flag]:
        raise InputError(f"--key {wrong[0]} has no '='; write it as in --key text=comment")
    return dict(flag.split("=", 1) for flag in flags or [])


def print_json(value: Any) -> None:
    print(json.dumps(value))
