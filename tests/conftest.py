import os
from pathlib import Path

import pytest
from filelock import FileLock

from tests.workspaces import change, viscoref
from viscoref.core.files import remove
from viscoref.core.paths import Workspace
from viscoref.core.telemetry import switch_off_telemetry
from viscoref.workspace.creating import create_workspace

# Tests use neither the developer's cluster nor their MLflow server.
_PLACES = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "MLFLOW_TRACKING_URI", "DVC_ROOT", "AWS_")
for name in [one for one in os.environ if one.startswith((*_PLACES, "VISCOREF_")) and "_TEST_" not in one]:
    os.environ.pop(name, None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Tests share the cores, and there torch's threads spend most of their time spinning for one another.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
switch_off_telemetry()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the folder of real data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives a folder that `make` has filled, once for all of pytest-xdist's processes.

    VISCOREF_TEST_RUNS names a folder in which to keep them from one run of the tests to the next.
    """
    base = tmp_path_factory.getbasetemp()
    runs = Path(os.environ.get("VISCOREF_TEST_RUNS") or (base if worker_id == "master" else base.parent))

    def folder_of(name, make):
        folder = runs / name
        with FileLock(runs / f"{name}.lock"):
            if not (folder / "finished").exists():
                remove(folder)
                folder.mkdir()
                make(folder)
                (folder / "finished").touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def tiny_run(made_once):
    """A workspace in which the whole DAG has run, with tiny networks. Tests that change it work on a copy."""
    from tests.tiny_run import tiny_params

    def run(folder):
        root = create_workspace(folder / "a tiny rün", "demo", None).root
        change(root, **tiny_params(folder / "networks"))
        change(root, train_coref={"pointer_share": 0.5})
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("VISCOREF_WORKERS", "1")
            viscoref(root, "run")

    return Workspace.at(made_once("tiny", run) / "a tiny rün")


@pytest.fixture(scope="session")
def demo_run(made_once):
    """The real demo, for what only trained models can show. Its tests are in the second tier."""

    def run(folder):
        viscoref(folder, "init", "a démo")
        viscoref(folder / "a démo", "run")

    return Workspace.at(made_once("demo", run) / "a démo")


@pytest.fixture(scope="session")
def shared_ray():
    """One cluster for all the tests that call Ray's users in this process."""
    from viscoref.pipelines.runtime.cluster import ray_cluster

    with ray_cluster():
        yield


@pytest.hookimpl(tryfirst=True)  # so that -m and pytest-xdist see the marks
def pytest_collection_modifyitems(items):
    """Each group of tests goes to one process. One starts the tiny run, and the other gets on meanwhile."""
    for item in items:
        if "demo_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if {"tiny_run", "shared_ray", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.heavy)
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(_group(item)))
    waiting = list(
        dict.fromkeys(
            _group(item) for item in items if "tiny_run" in item.fixturenames and not _is_slow(item)
        )
    )
    items.sort(
        key=lambda item: (
            not _is_slow(item),  # before the shared cluster starts: some need their own
            item.path.parent.name != "release",  # the longest, which must not be left to the end
            _group(item) not in waiting[:1],
            _group(item) in waiting,
        )
    )


def _group(item):
    costly = [name for name in ("demo_run", "shared_ray") if name in item.fixturenames]
    return costly[0] if costly else item.path.stem


def _is_slow(item):
    return bool(item.get_closest_marker("slow"))
