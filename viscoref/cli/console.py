"""What the commands print. Results go to stdout; progress, warnings and errors go to stderr."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup and emoji codes are off, so that users' text and paths stay as they are.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value, and nothing else, on stdout.")]
OverwriteFlag = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file even if it is not this command's earlier output.")
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        help="A model's folder, MLflow URI or hub id, in place of the workspace's.", show_default=False
    ),
]


def print_json(value: Any) -> None:
    print(json.dumps(value))
