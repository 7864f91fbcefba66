"""Keeping a trained resolver when only settings that are read at its use have changed.

DVC watches all of `train_coref`, so it runs the stage after such a change too.
"""

from collections.abc import Mapping
from shutil import copyfile, copytree

from viscoref.core.files import read_json, value_digest
from viscoref.core.manifest import read_manifest
from viscoref.core.model_info import TRAINING_FILE, CorefInfo, read_info, write_info
from viscoref.core.paths import CODE_STAGE, Workspace
from viscoref.core.progress import say
from viscoref.core.resolver_settings import READ_AT_USE, CorefSettings
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.stages._publishing import Work


def reuse_model(workspace: Workspace, variant: str, work: Work) -> bool:
    """Put the previous model into the output, with today's settings, if training would only repeat it."""
    settings, previous = workspace.settings.coref_variant(variant), work.scratch / "previous"
    target, recipe = workspace.output("train_coref", variant), _recipe(workspace, settings, work.inputs)
    copy_previous_output(workspace, target, None, previous)
    if not previous.exists():
        return False
    summary, trained = read_manifest(previous).summary, read_info(previous, CorefInfo).settings
    inputs = read_json(previous / TRAINING_FILE)["inputs"]
    found = summary.get("recipe") or _recipe(workspace, trained, inputs)  # an earlier release recorded none
    # With the same settings, the stage runs only because it was forced to.
    if found != recipe or trained.model_dump(include=READ_AT_USE) == settings.model_dump(include=READ_AT_USE):
        return False
    copytree(previous, work.output, dirs_exist_ok=True, copy_function=copyfile)
    work.summary.update(summary)
    finish_model(workspace, variant, work)
    say(f"{variant} isn't trained again, because only settings that are read at its use have changed")
    return True


def finish_model(workspace: Workspace, variant: str, work: Work) -> None:
    """Record what it was trained from, and how it is to be used. A checkpoint may have earlier values."""
    settings, info = workspace.settings.coref_variant(variant), read_info(work.output, CorefInfo)
    current = info.settings.model_copy(update=settings.model_dump(include=READ_AT_USE))
    write_info(work.output, info.model_copy(update={"settings": current}))
    work.summary.update(recipe=_recipe(workspace, settings, work.inputs))


def _recipe(workspace: Workspace, settings: CorefSettings, inputs: Mapping[str, str]) -> str:
    """Defaults are left out, so that a later release's new settings change nothing."""
    code = workspace.output(CODE_STAGE) / "train_coref"
    values = settings.model_dump(exclude=READ_AT_USE, exclude_defaults=True)
    return value_digest(values, dict(inputs), code.exists() and read_json(code))[:16]
