import shutil

import pytest
from filelock import FileLock

from tests.faults.small import small_workspace
from tests.workspaces import viscoref
from viscoref.core.paths import Workspace


@pytest.fixture(scope="session", autouse=True)
def one_worker():
    """So that every run here draws alike on any machine, and starts sooner."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISCOREF_WORKERS", "1")
        patch.setenv("VISCOREF_GPUS", "0")
        # One thread, as on the cluster's nodes: another count rounds differently.
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1}')
        patch.setenv("VISCOREF_CORES", "1")
        yield


@pytest.fixture(scope="session")
def template(tmp_path_factory, worker_id):
    """The small workspace before any run. pytest-xdist's processes share it."""
    base = tmp_path_factory.getbasetemp()
    folder = base if worker_id == "master" else base.parent
    with FileLock(folder / "template.lock"):
        if not (folder / "template").exists():
            small_workspace(folder / "template", folder / "the data")
    return folder / "template"


@pytest.fixture(scope="session")
def reference(template, one_worker):
    """It after an undisturbed local run."""
    workspace = Workspace.at(template.with_name("reference"))
    with FileLock(template.with_name("reference.lock")), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        if not workspace.root.exists():
            viscoref(shutil.copytree(template, workspace.root), "run")
    assert workspace.report.exists(), "the reference run failed in another process"
    return workspace


@pytest.fixture
def unrun(template, tmp_path):
    return Workspace.at(shutil.copytree(template, tmp_path / "unrun"))


@pytest.fixture
def copy(reference, tmp_path):
    """With all the outputs, and no MLflow store."""
    ignored = shutil.ignore_patterns(".viscoref")
    return Workspace.at(shutil.copytree(reference.root, tmp_path / "copy", ignore=ignored))
