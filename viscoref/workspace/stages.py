"""Running one stage by its name in dvc.yaml."""

from importlib import import_module
from pathlib import Path

from viscoref.core.errors import SettingsError
from viscoref.core.paths import Workspace
from viscoref.core.settings import DemoSettings

_PLAIN = ("acquire", "ingest", "analyse", "select", "options", "detect", "baselines", "seeds", "report")
_BY_VARIANT = ("train_coref", "train_dialog", "evaluate_coref", "evaluate_dialog")


def run_stage(workspace: Workspace, name: str, variant: str | None = None) -> None:
    if name not in (_BY_VARIANT if variant else _PLAIN):
        raise SettingsError(
            f"no such stage; give one of {', '.join(_PLAIN)}, or a variant after {', '.join(_BY_VARIANT)}"
        )
    run = import_module(f"viscoref.stages.{name}").run
    # The demo and the report page are in the layer above the stages, so they are handed in.
    if name == "acquire":
        run(workspace, _write_demo_corpus)
    elif name == "report":
        from viscoref.report.page import render_page

        run(workspace, render_page)
    elif name == "seeds":
        run(workspace, run_stage)
    elif variant:
        run(workspace, variant)
    else:
        run(workspace)


def _write_demo_corpus(folder: Path, settings: DemoSettings) -> None:
    """Imported only when it is called, because it loads scikit-image."""
    from viscoref.demo.corpus import write_demo_corpus

    write_demo_corpus(folder, settings)
