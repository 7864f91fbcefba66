import shutil

import pytest

from tests.faults.small import small_workspace
from tests.workspaces import viscoref
from viscoref.core.paths import Workspace


@pytest.fixture(scope="module", autouse=True)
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
def template(made_once):
    """The small workspace before any run."""
    return (
        made_once("small", lambda folder: small_workspace(folder / "template", folder / "the data"))
        / "template"
    )


@pytest.fixture(scope="module")
def reference(template, made_once, one_worker):
    """It after an undisturbed local run."""

    def run(folder):
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("MLFLOW_TRACKING_URI", raising=False)
            viscoref(shutil.copytree(template, folder / "workspace"), "run")

    return Workspace.at(made_once("reference", run) / "workspace")


@pytest.fixture
def unrun(template, tmp_path):
    return Workspace.at(shutil.copytree(template, tmp_path / "unrun"))


@pytest.fixture
def copy(reference, tmp_path):
    """With all the outputs, and no MLflow store."""
    ignored = shutil.ignore_patterns(".viscoref")
    return Workspace.at(shutil.copytree(reference.root, tmp_path / "copy", ignore=ignored))
