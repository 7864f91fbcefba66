"""`viscoref stage`, which is what dvc.yaml runs."""

from typing import Annotated

import typer


def stage(name: str, variant: Annotated[str | None, typer.Argument()] = None) -> None:
    """Run one stage, whether or not it is up to date. DVC calls this; use `viscoref run`."""
    from viscoref.core.paths import Workspace
    from viscoref.workspace.stages import run_stage

    run_stage(Workspace.of_stage(), name, variant)
