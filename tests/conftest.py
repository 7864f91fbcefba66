import os
from pathlib import Path

import pytest

from tests.workspaces import viscoref
from viscoref._quiet import switch_off_telemetry
from viscoref._workspace import Workspace

# Tests use neither the developer's cluster nor their MLflow server.
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "VISCOREF_WORKERS", "VISCOREF_BEAM_OPTIONS", "DVC_ROOT"):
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
    root = tmp_path_factory.mktemp("demo") / "a démo"
    viscoref(root.parent, "init", root)
    viscoref(root, "run")
    return Workspace.at(root)
