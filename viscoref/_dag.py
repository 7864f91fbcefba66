"""Running the DAG with DVC."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from viscoref._errors import InputError, SettingsError
from viscoref._files import whole_file
from viscoref._init import tell_dvc_about_git
from viscoref._locks import exclusive
from viscoref._progress import warn
from viscoref._quiet import switch_off_telemetry
from viscoref._settings import TASKS
from viscoref._workspace import Workspace


def reproduce(workspace: Workspace, stages: Sequence[str] = (), force: bool = False) -> int:
    """`dvc repro`'s exit status. What it prints goes to stderr."""
    targets = dvc_targets(workspace, stages)
    with alone(workspace):
        tell_dvc_about_git(workspace)
        earlier = [path for path in recorded_outputs(workspace) if (workspace.root / path).exists()]
        status = 0
        # DVC doesn't look into linked folders, so it can't tell whether they have changed.
        if any(path.is_symlink() and path.is_dir() for path in workspace.data.rglob("*")):
            status = call_dvc(workspace, "repro", "--force", "acquire")
        status = status or call_dvc(workspace, "repro", *targets, *["--force"] * force, afresh=force)
        # DVC removes a stage's outputs before it runs it. This brings the last good ones back.
        lost = [path for path in earlier if status and not (workspace.root / path).exists()]
        if lost and call_dvc(workspace, "checkout", "--quiet", *lost):
            warn(f"the earlier outputs were not restored; try `dvc checkout {' '.join(lost)}`")
    return status


def alone(workspace: Workspace) -> AbstractContextManager[None]:
    return exclusive(workspace.state / "run.lock", f"another run is going on in {workspace.root}")


def dvc_targets(workspace: Workspace, stages: Sequence[str]) -> list[str]:
    known, targets = list(_stages_in(workspace.root / "dvc.yaml")), []
    # DVC takes a group with no variants for no target at all, and would run everything.
    switched_off = tuple(f"_{task}" for task in TASKS if not workspace.settings.enabled(task))
    for stage in stages:
        # "train" and "evaluate" stand for both models' stages.
        matches = [name for name in known if name.startswith(f"{stage}_")]
        if not matches and stage.partition("@")[0] not in known:
            raise SettingsError(f"there is no stage {stage!r}; use one of {', '.join(known)}")
        switched_on = [name for name in matches or [stage] if not name.endswith(switched_off)]
        if not switched_on:
            raise SettingsError(f"params.yaml: {stage} has no variant; list one under run")
        targets += switched_on
    return targets


def locked_stages(workspace: Workspace) -> dict[str, Any]:
    lock = workspace.root / "dvc.lock"
    return _stages_in(lock) if lock.exists() else {}


def write_lock(workspace: Workspace, stages: dict[str, Any]) -> None:
    with whole_file(workspace.root / "dvc.lock") as draft:
        YAML().dump({"schema": "2.0", "stages": stages}, draft)


def recorded_outputs(workspace: Workspace) -> list[str]:
    return [output["path"] for stage in locked_stages(workspace).values() for output in stage.get("outs", [])]


def _stages_in(path: Path) -> dict[str, Any]:
    try:
        return dict(YAML(typ="safe").load(path)["stages"])
    except (YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({' '.join(str(error).split())}); mend or restore it") from error


def call_dvc(workspace: Workspace, *arguments: str, afresh: bool = False) -> int:
    """With `afresh`, the stages take nothing from their earlier outputs."""
    switch_off_telemetry()
    # The stages call `viscoref`, and must find this one even if its environment isn't activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    environment = os.environ | {"PATH": path, "DVC_ROOT": str(workspace.root)}
    environment |= {"VISCOREF_AFRESH": "1"} if afresh else {}
    # -P, because a user's own modules in the workspace must not shadow DVC's.
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    with subprocess.Popen(command, cwd=workspace.root, env=environment, stdout=2) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # DVC and its stage got the same Ctrl-C, and are cleaning up
