"""Making DVC train a researcher's own system again after its code was edited.

dvc.yaml can't make a dependency of one variant's setting, and a dependency of all variants would retrain them
all after each edit.
"""

from viscoref.core.files import read_json
from viscoref.core.model_info import TRAINING_FILE
from viscoref.core.own_code import OWN_CODE, own_code_digest, own_systems
from viscoref.core.paths import Workspace
from viscoref.pipelines.runtime.dvc import locked_stages, write_lock

_MARK = " # its code was edited"


def edited_stages(workspace: Workspace) -> dict[str, bool]:
    """For each stage that has trained an own system, whether its code has been edited since."""
    digests = {system: own_code_digest(system, workspace.root) for system in own_systems(workspace.settings)}
    edited = {}
    for name, stage in locked_stages(workspace).items():
        if (
            name.startswith("train_")
            and (record := workspace.root / stage["outs"][0]["path"] / TRAINING_FILE).is_file()
        ):
            trained = read_json(record)
            if (system := trained["settings"].get("system")) in digests:
                edited[name] = trained["inputs"].get(OWN_CODE) != digests[system]
    return edited


def outdate_edited_systems(workspace: Workspace) -> list[str]:
    """Mark their stages as changed in dvc.lock, and return the flags that `dvc repro` then needs."""
    if not own_systems(workspace.settings):
        return []
    stages = locked_stages(workspace)
    for name, is_edited in edited_stages(workspace).items():
        # DVC runs a stage whose command differs from the locked one, and then locks the true command.
        stages[name]["cmd"] = stages[name]["cmd"].removesuffix(_MARK) + _MARK * is_edited
    if stages != locked_stages(workspace):
        write_lock(workspace, stages)
    # The run cache knows nothing of the code, and would bring back a model that older code made.
    return ["--no-run-cache"]
