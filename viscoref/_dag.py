"""Running the DAG with DVC."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

from viscoref._errors import ResourceError, SettingsError
from viscoref._init import tell_dvc_about_git
from viscoref._quiet import switch_off_telemetry
from viscoref._workspace import Workspace


def reproduce(workspace: Workspace, stages: Sequence[str] = (), force: bool = False) -> int:
    """`dvc repro`'s exit status. What it prints goes to stderr."""
    targets = _targets(workspace, stages)
    with _only_run(workspace):
        tell_dvc_about_git(workspace)
        status = _dvc(workspace, "repro", *targets, *["--force"] * force)
        if status:
            # DVC removes a stage's outputs before it runs it. This brings the last good ones back.
            _dvc(workspace, "checkout", "--allow-missing", "--quiet")
    return status


def _targets(workspace: Workspace, stages: Sequence[str]) -> list[str]:
    known = list(YAML(typ="safe").load(workspace.root / "dvc.yaml")["stages"])
    targets = []
    for stage in stages:
        # "train" and "evaluate" stand for both models' stages.
        matches = [name for name in known if name.startswith(f"{stage}_")]
        if not matches and stage.partition("@")[0] not in known:
            raise SettingsError(f"there is no stage {stage!r}; use one of {', '.join(known)}")
        targets += matches or [stage]
    return targets


def _dvc(workspace: Workspace, *arguments: str) -> int:
    switch_off_telemetry()
    # The stages call `viscoref`, and must find this one even if its environment isn't activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    environment = os.environ | {"PATH": path, "DVC_ROOT": str(workspace.root)}
    # -P, because a user's own modules in the workspace must not shadow DVC's.
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    with subprocess.Popen(command, cwd=workspace.root, env=environment, stdout=2) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # DVC and its stage got the same Ctrl-C, and are cleaning up


@contextmanager
def _only_run(workspace: Workspace) -> Iterator[None]:
    workspace.state.mkdir(exist_ok=True)
    lock = FileLock(workspace.state / "run.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise ResourceError(f"another run is going on in {workspace.root}; wait for it to end") from error
    try:
        yield
    finally:
        lock.release()
