import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "loader.py"


@pytest.mark.heavy
def test_the_loader_makes_the_first_releases_batches(tmp_path):
    command = [sys.executable, SCRIPT, "--share", "0.001", "--steps", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if "not in git history" in done.stderr:
        pytest.skip("needs a full clone")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["same_batches"]
