"""`viscoref stage`, which is what dvc.yaml runs."""

from importlib import import_module
from typing import Annotated

import typer

from viscoref._errors import SettingsError

_PLAIN = ("acquire", "ingest", "analyse", "select", "options", "detect", "baselines", "report")
_BY_VARIANT = ("train_coref", "train_dialog", "evaluate_coref", "evaluate_dialog")


def stage(name: str, variant: Annotated[str | None, typer.Argument()] = None) -> None:
    """Run one stage, whether or not it is up to date. DVC calls this; use `viscoref run`."""
    from viscoref._workspace import Workspace

    if name not in (_BY_VARIANT if variant else _PLAIN):
        raise SettingsError(
            f"no such stage; give one of {', '.join(_PLAIN)}, or a variant after {', '.join(_BY_VARIANT)}"
        )
    workspace = Workspace.of_stage()
    import_module(f"viscoref.stages.{name}").run(workspace, *([variant] if variant else []))
