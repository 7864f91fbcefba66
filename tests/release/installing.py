"""A release's code and manual, taken from git history."""

import io
import os
import shlex
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

FIRST, LAST = "50002d6", "4571ad3"
USERS_PROGRAMS = Path(__file__).with_name("users_programs.py")
_TEMPLATE = ("dvc.yaml", "params.yaml", ".dvcignore", ".dvc/config", ".dvc/.gitignore", "data/README.md")


class Release:
    def __init__(self, commit, made_once):
        folder = made_once(commit, lambda folder: _make_environment(commit, folder))
        self.commit, self.docs = commit, folder / "checkout" / "docs"
        self.command = folder / "bin" / "viscoref"

    def viscoref(self, folder, *arguments):
        return _output(folder, self.command, *arguments)

    def users_programs(self, folder, *arguments):
        return users_programs(folder, *arguments, python=self.command.with_name("python"))


def users_programs(folder, *arguments, python=sys.executable):
    return _output(folder, python, "-P", USERS_PROGRAMS, *arguments)


def _output(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install_release(site, commit=FIRST):
    """Lay it out as its wheel is, with the rest in checkout/. Gives False if the history lacks it."""
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        return False
    checkout = site / "checkout"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(checkout, filter="data")
    package = (checkout / "viscoref").rename(site / "viscoref")
    for name in ("models", "pipelines", "stages"):
        (checkout / name).rename(package / name)
    for name in _TEMPLATE:
        os.renames(checkout / name, package / "_template" / name)
    return True


def _make_environment(commit, folder):
    """It has today's libraries. PYTHONPATH alone would let the stages run today's `viscoref` command."""
    if not install_release(folder, commit):
        pytest.skip(f"needs commit {commit} in git history")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "libraries.pth").write_text(f"{folder}\n{sysconfig.get_path('purelib')}\n")
    command = folder / "bin" / "viscoref"
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(str(folder / "bin" / "python"))} -P -m viscoref "$@"\n')
    command.chmod(0o755)
