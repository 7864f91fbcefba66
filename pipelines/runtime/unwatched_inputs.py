"""Making DVC train a variant again after a change to its own code, or to a model's folder that it reads.

dvc.yaml can't make a dependency of one variant's setting, and a dependency of all variants would retrain them
all after each change.
"""

from pathlib import Path

from viscoref.core.files import folder_digest, read_json
from viscoref.core.model_info import INFO_FILE, READY_MODELS, TRAINING_FILE
from viscoref.core.own_code import OWN_CODE, own_code_digest
from viscoref.core.paths import Workspace
from viscoref.core.settings import TASKS, Section
from viscoref.pipelines.runtime.dvc import locked_stages, write_lock

_MARK = " # its inputs have changed"


def unwatched_inputs(workspace: Workspace) -> dict[str, dict[str, str]]:
    """For each training stage that has any, their digests by their keys among the model's inputs."""
    settings = workspace.settings
    return {
        f"train_{task}@{variant}": digests
        for task in TASKS
        for variant in settings.enabled(task)
        if (digests := _digests(settings.variant(task, variant), workspace.root))
    }


def _digests(settings: Section, root: Path) -> dict[str, str]:
    values = settings.model_dump()
    digests = {OWN_CODE: code} if (code := own_code_digest(values["system"], root)) else {}
    for key in ("start_from", "resolver"):
        # A newer ready model comes with an upgrade, which reruns nothing.
        if (name := values.get(key)) and name not in READY_MODELS:
            folder = root / Path(name).expanduser()
            digests |= {key: folder_digest(folder)} if (folder / INFO_FILE).is_file() else {}
    return digests


def changed_stages(workspace: Workspace) -> dict[str, bool]:
    """For each of those stages, whether they have changed since it ran."""
    locked, changed = locked_stages(workspace), {}
    for name, digests in unwatched_inputs(workspace).items():
        record = workspace.root / locked[name]["outs"][0]["path"] / TRAINING_FILE if name in locked else None
        trained = read_json(record)["inputs"] if record and record.is_file() else {}
        changed[name] = any(trained.get(key, digest) != digest for key, digest in digests.items())
    return changed


def outdate_changed_stages(workspace: Workspace) -> list[str]:
    """Mark them as changed in dvc.lock, and return the flags that `dvc repro` then needs."""
    stages, changed = locked_stages(workspace), changed_stages(workspace)
    for name in changed.keys() & stages.keys():
        # DVC runs a stage whose command differs from the locked one, and then locks the true command.
        stages[name]["cmd"] = stages[name]["cmd"].removesuffix(_MARK) + _MARK * changed[name]
    if stages != locked_stages(workspace):
        write_lock(workspace, stages)
    # The run cache knows nothing of these inputs, and would bring back a model that older ones made.
    return ["--no-run-cache"] if changed else []
