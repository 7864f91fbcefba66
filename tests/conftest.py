import os
from pathlib import Path

import pytest
from filelock import FileLock

from tests.workspaces import viscoref
from viscoref.core.paths import Workspace
from viscoref.core.telemetry import switch_off_telemetry

# Tests use neither the developer's cluster nor their MLflow server.
_PLACES = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "MLFLOW_TRACKING_URI", "DVC_ROOT", "AWS_")
for name in [one for one in os.environ if one.startswith((*_PLACES, "VISCOREF_")) and "_TEST_" not in one]:
    os.environ.pop(name, None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
switch_off_telemetry()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the folder of real data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """A workspace in which the demo has run. Tests that change it work on a copy."""
    if finished := os.environ.get("VISCOREF_TEST_WORKSPACE"):
        return Workspace.at(Path(finished))
    base = tmp_path_factory.getbasetemp()
    # pytest-xdist's processes share one demo: the first to get here runs it.
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    workspace = Workspace.at(folder / "a démo")
    with FileLock(folder / "demo.lock"), pytest.MonkeyPatch.context() as patch:
        patch.delenv("OMP_NUM_THREADS", raising=False)  # the other process is idle for its later stages
        if not workspace.root.exists():
            viscoref(folder, "init", workspace.root)
            viscoref(workspace.root, "run")
    assert workspace.report.exists(), "the demo failed in another process"
    return workspace


@pytest.hookimpl(tryfirst=True)  # so that -m sees the marks
def pytest_collection_modifyitems(items):
    """One file starts the demo, and those that don't need it run meanwhile.

    The release's tests take longest, so they go first, and not last with one core idle.
    """
    for item in items:
        if {"demo_run", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.heavy)
    waiting = list(dict.fromkeys(item.path for item in items if "demo_run" in item.fixturenames))
    items.sort(
        key=lambda item: (
            item.path.parent.name != "release",
            item.path not in waiting[:1],
            item.path in waiting,
        )
    )
