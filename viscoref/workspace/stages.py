"""Running one stage by its name in dvc.yaml."""

from importlib import import_module
from pathlib import Path

from viscoref.core.errors import SettingsError
from viscoref.core.files import write_json
from viscoref.core.paths import CODE_STAGE, Workspace
from viscoref.core.settings import DemoSettings
from viscoref.core.source_code import imported_code_digest
from viscoref.workspace.privacy import hide_results

_PLAIN = ("acquire", "ingest", "analyse", "select", "options", "detect", "baselines", "seeds", "report")
_BY_VARIANT = ("train_coref", "train_dialog", "evaluate_coref", "evaluate_dialog")
# These are in the layer above the stages, so they are handed in and not imported.
_HANDED_IN = {"acquire": ["viscoref.demo.corpus"], "report": ["viscoref.report.page"]}


def run_stage(workspace: Workspace, name: str, variant: str | None = None) -> None:
    if name == CODE_STAGE:
        _write_code_digests(workspace.output(name))
        return
    if name not in (_BY_VARIANT if variant else _PLAIN):
        raise SettingsError(
            f"no such stage; give one of {', '.join(_PLAIN)}, or a variant after {', '.join(_BY_VARIANT)}"
        )
    run = import_module(f"viscoref.stages.{name}").run
    if name == "acquire":
        hide_results(workspace)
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


def _write_code_digests(folder: Path) -> None:
    """A checkout's stages depend on these files, so an edit reruns only the stages that import it."""
    for name in (*_PLAIN, *_BY_VARIANT):
        modules = [f"viscoref.stages.{name}", *_HANDED_IN.get(name, [])]
        write_json(folder / name, list(map(imported_code_digest, modules)))


def _write_demo_corpus(folder: Path, settings: DemoSettings) -> None:
    """Imported only when it is called, because it loads scikit-image."""
    from viscoref.demo.corpus import write_demo_corpus

    write_demo_corpus(folder, settings)
