"""Keeping a trained model when only test data has changed, or settings that are read at its use.

DVC watches whole outputs and whole sections of settings, so it runs the stage after such a change too.
"""

from collections.abc import Mapping
from shutil import copyfile, copytree

from viscoref.core.files import read_json, value_digest
from viscoref.core.manifest import read_manifest
from viscoref.core.model_info import TRAINING_FILE, CorefInfo, read_any_info, read_info, write_info
from viscoref.core.paths import CODE_STAGE, Workspace
from viscoref.core.progress import say
from viscoref.core.resolver_settings import READ_AT_USE
from viscoref.core.settings import Section, Task
from viscoref.pipelines.data.training_digest import training_digest
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.stages._publishing import Work

_DATA_STAGES = ("ingest", "analyse", "select", "options", "detect")


def reuse_model(workspace: Workspace, task: Task, variant: str, work: Work) -> bool:
    """Record what the model is made from. If training would only repeat the previous one, output that."""
    settings, previous = workspace.settings.variant(task, variant), work.scratch / "previous"
    path = workspace.output(CODE_STAGE) / f"train_{task}"
    code = path.read_text() if path.exists() else None  # a checkout's
    read = {name: digest for name, digest in work.inputs.items() if name not in _DATA_STAGES}
    read |= {work.data: training_digest(workspace, settings)}
    work.summary.update(
        recipe=_recipe(settings, work.inputs, code), learnt_from=_recipe(settings, read, code)
    )
    copy_previous_output(workspace, workspace.output(f"train_{task}", variant), None, previous)
    if not previous.exists():
        return False
    summary, trained = read_manifest(previous).summary, read_any_info(previous).settings
    # An earlier release recorded no recipe.
    recipe = summary.get("recipe") or _recipe(trained, read_json(previous / TRAINING_FILE)["inputs"], None)
    if recipe == work.summary["recipe"]:
        # With the same values the run was forced, unless the variant's own hide a change in its section's.
        is_same = trained.model_dump(include=READ_AT_USE) == settings.model_dump(include=READ_AT_USE)
        if is_same and READ_AT_USE.isdisjoint(workspace.settings.changes(task, variant)):
            return False
    elif summary.get("learnt_from") != work.summary["learnt_from"]:
        return False
    copytree(previous, work.output, dirs_exist_ok=True, copy_function=copyfile)
    work.summary.update(summary | work.summary)
    say(f"{variant} isn't trained again, because nothing that its training reads has changed")
    return True


def write_settings_for_use(workspace: Workspace, variant: str, work: Work) -> None:
    """A resolver's checkpoint, or the previous model, may have earlier values."""
    settings, info = workspace.settings.coref_variant(variant), read_info(work.output, CorefInfo)
    current = info.settings.model_copy(update=settings.model_dump(include=READ_AT_USE))
    write_info(work.output, info.model_copy(update={"settings": current}))


def _recipe(settings: Section, inputs: Mapping[str, str], code: str | None) -> str:
    """Defaults are left out, so that a later release's new settings change nothing."""
    values = settings.model_dump(exclude=READ_AT_USE, exclude_defaults=True)
    return value_digest(values, dict(inputs), code)[:16]
