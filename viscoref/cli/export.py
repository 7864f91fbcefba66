"""`viscoref export`."""

from pathlib import Path
from typing import Annotated

import typer

from viscoref.cli.console import ModelOption, out
from viscoref.core.errors import InputError


def export(
    target: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.", show_default=False)],
    model: ModelOption = None,
    ranker: Annotated[
        bool, typer.Option("--ranker", help="Export the workspace's ranker, and not its resolver.")
    ] = False,
    adapters: Annotated[
        bool, typer.Option("--adapters", help="Leave out the encoder's own weights, which the model hub has.")
    ] = False,
) -> None:
    """Write a model's folder with its card, for a colleague or a model hub."""
    from viscoref.core.model_info import INFO_FILE, read_task
    from viscoref.core.outputs import as_private_as
    from viscoref.pipelines.tracking.exporting import CARD_FILE, export_model
    from viscoref.pipelines.tracking.locate import model_folder

    folder = model_folder("dialog" if ranker else "coref", model)
    is_ranker = read_task(folder) == "dialog"
    if ranker and not is_ranker:
        raise InputError(f"{model} is a resolver; leave --ranker out, or name a ranker")
    with as_private_as([folder / INFO_FILE]):
        export_model(folder, target, adapters)
    name = "ranker" if is_ranker else "resolver"
    out.print(f"Wrote the {name} to {target}. Read its card, {CARD_FILE}, before you share it.")
