"""Calling DVC, and reading and writing its files."""

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from viscoref.core.errors import InputError, SettingsError
from viscoref.core.files import whole_file
from viscoref.core.locks import exclusive
from viscoref.core.outputs import as_private_as
from viscoref.core.paths import Workspace
from viscoref.core.provenance import is_under_git
from viscoref.core.settings import TASKS
from viscoref.core.telemetry import switch_off_telemetry
from viscoref.pipelines.runtime.stopping import wait_or_stop


@contextmanager
def run_lock(workspace: Workspace) -> Iterator[None]:
    with exclusive(workspace.state / "run.lock", f"another run is going on in {workspace.root}"):
        # DVC's own lock goes by process ids, and the next pod reuses those of a killed one.
        if (lock := workspace.root / ".dvc" / "tmp" / "rwlock").exists():
            holders = re.findall(r'"pid": (\d+)', lock.read_text(errors="replace"))
            if not any(_is_dvc(int(pid)) for pid in holders):
                lock.unlink()
        yield


def _is_dvc(pid: int) -> bool:
    with suppress(psutil.Error):
        return any(Path(word).name == "dvc" for word in psutil.Process(pid).cmdline())
    return False


def tell_dvc_about_git(workspace: Workspace) -> None:
    """Outside git, DVC runs only if its configuration says that there is no git."""
    outside_git = not is_under_git(workspace.root)
    set_local_config(workspace, "core", {"no_scm": str(outside_git).lower()})


def set_local_config(workspace: Workspace, section: str, values: Mapping[str, str]) -> None:
    """Set values in .dvc/config.local, which git doesn't track."""
    from configobj import ConfigObj

    if not (workspace.root / ".dvc").is_dir():
        raise InputError(f"{workspace.root} has no .dvc folder; restore it, or make a new workspace")
    local = ConfigObj(str(workspace.root / ".dvc" / "config.local"), encoding="utf-8")
    if any(local.get(section, {}).get(name) != value for name, value in values.items()):
        local.setdefault(section, {}).update(values)
        local.write()


def dvc_targets(workspace: Workspace, stages: Sequence[str]) -> list[str]:
    known, targets = list(stages_in(workspace.root / "dvc.yaml")), []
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
    return stages_in(lock) if lock.exists() else {}


def write_lock(workspace: Workspace, stages: dict[str, Any]) -> None:
    with whole_file(workspace.root / "dvc.lock") as draft:
        YAML().dump({"schema": "2.0", "stages": stages}, draft)


def recorded_outputs(workspace: Workspace) -> list[str]:
    return [output["path"] for stage in locked_stages(workspace).values() for output in stage.get("outs", [])]


def stages_in(path: Path) -> dict[str, Any]:
    try:
        return dict(YAML(typ="safe").load(path)["stages"])
    except (YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({' '.join(str(error).split())}); fix or restore it") from error


def call_dvc(workspace: Workspace, *arguments: str, afresh: bool = False) -> int:
    """Run DVC and return its exit status. With `afresh`, stages reuse nothing from their previous outputs."""
    switch_off_telemetry()
    # The stages call `viscoref`, and must find this one even if its environment isn't activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    environment = os.environ | {"PATH": path, "DVC_ROOT": str(workspace.root)}
    environment |= {"VISCOREF_AFRESH": "1"} if afresh else {}
    # -P, because a user's own modules in the workspace must not shadow DVC's.
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    with (
        as_private_as([workspace.output("")]),
        subprocess.Popen(command, cwd=workspace.root, env=environment, stdout=2) as process,
    ):
        return wait_or_stop(process)
