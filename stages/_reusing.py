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
    copy_previous_output(workspace, workspace.output("train_coref", variant), None, previous)
    if not previous.exists():
        return False
    summary, trained = read_manifest(previous).summary, read_info(previous, CorefInfo).settings
    # An earlier release recorded no recipe.
    recipe = summary.get("recipe") or _recipe(trained, read_json(previous / TRAINING_FILE)["inputs"], None)
    if recipe != _recipe(settings, work.inputs, _checkouts_code(workspace)):
        return False
    # With the same values the run was forced, unless the variant's own hide a change in train_coref's.
    is_same = trained.model_dump(include=READ_AT_USE) == settings.model_dump(include=READ_AT_USE)
    if is_same and READ_AT_USE.isdisjoint(workspace.settings.changes("coref", variant)):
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
    work.summary.update(recipe=_recipe(settings, work.inputs, _checkouts_code(workspace)))


def _recipe(settings: CorefSettings, inputs: Mapping[str, str], code: str | None) -> str:
    """Defaults are left out, so that a later release's new settings change nothing."""
    return value_digest(settings.model_dump(exclude=READ_AT_USE, exclude_defaults=True), dict(inputs), code)[
        :16
    ]


def _checkouts_code(workspace: Workspace) -> str | None:
    path = workspace.output(CODE_STAGE) / "train_coref"
    return path.read_text() if path.exists() else None
