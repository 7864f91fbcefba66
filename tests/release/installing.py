"""The first release's code, taken from git history."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

RELEASE = "50002d6"
TEMPLATE = ("dvc.yaml", "params.yaml", ".dvcignore", ".dvc/config", ".dvc/.gitignore", "data/README.md")


def install_release(site):
    """Lay it out as its wheel is. Gives False if the history doesn't reach back to it."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        return False
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(site / "checkout", filter="data")
    (site / "checkout" / "viscoref").rename(site / "viscoref")
    for name in ("models", "pipelines", "stages"):
        (site / "checkout" / name).rename(site / "viscoref" / name)
    for name in TEMPLATE:
        (site / "checkout" / name).parent.mkdir(exist_ok=True)
        os.renames(site / "checkout" / name, site / "viscoref" / "_template" / name)
    return True
