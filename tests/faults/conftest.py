import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.faults.small import small_workspace
from tests.workspaces import viscoref
from viscoref._workspace import Workspace


@pytest.fixture(scope="session", autouse=True)
def two_workers():
    """So that every run here shares its batches out alike, on any machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISCOREF_WORKERS", "2")
        patch.setenv("VISCOREF_GPUS", "0")
        yield


@pytest.fixture(scope="session")
def reference(tmp_path_factory, worker_id, two_workers):
    """The small workspace after an undisturbed local run. Beside it, `unrun` is a copy from before."""
    if finished := os.environ.get("VISCOREF_TEST_REFERENCE"):
        return Workspace.at(Path(finished))
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "small"
    folder.mkdir(exist_ok=True)
    workspace = Workspace.at(folder / "reference")
    with FileLock(folder / "lock"):
        if not workspace.root.exists():
            small_workspace(workspace.root, folder / "the data")
            shutil.copytree(workspace.root, folder / "unrun")
            viscoref(workspace.root, "run")
    assert workspace.report.exists(), "the reference run failed in another process"
    return workspace


@pytest.fixture
def unrun(reference, tmp_path):
    return Workspace.at(shutil.copytree(reference.root.with_name("unrun"), tmp_path / "unrun"))


@pytest.fixture
def copy(reference, tmp_path):
    """With all the outputs, and no MLflow store."""
    ignored = shutil.ignore_patterns(".viscoref")
    return Workspace.at(shutil.copytree(reference.root, tmp_path / "copy", ignore=ignored))
