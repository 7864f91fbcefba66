"""Making small workspaces, and running the installed commands in them."""

import os
import subprocess
import sysconfig
from pathlib import Path

from ruamel.yaml import YAML

from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.workspace.creating import create_workspace
from viscoref.workspace.stages import run_stage

SCRIPTS = sysconfig.get_path("scripts")


def viscoref(folder, *arguments, status=0):
    """As after `make run`, the environment is not activated."""
    return _call(folder, "viscoref", arguments, status, os.environ)


def dvc(folder, *arguments, status=0):
    return _call(
        folder, "dvc", arguments, status, os.environ | {"PATH": SCRIPTS + os.pathsep + os.environ["PATH"]}
    )


def _call(folder, program, arguments, status, environment):
    command = [Path(SCRIPTS, program), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=3600)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def change(root, **sections):
    """Set values in params.yaml, and give the workspace with them."""
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    for section, values in sections.items():
        params[section].update(values)
    yaml.dump(params, root / "params.yaml")
    return Workspace.at(root)


def folder_workspace(root, **sections):
    """A workspace that reads only its own data/, which is empty."""
    create_workspace(root, "demo", None)
    return change(root, **{"acquire": {"source": "folder"}} | sections)


def run_stages(workspace, *stages):
    """In this process, without DVC. Gives the last one's counts."""
    for stage in stages:
        run_stage(workspace, stage)
    return read_manifest(workspace.output(stages[-1])).summary
