import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
# A machine that has only the models' libraries, no network and no installed viscoref.
BARE_MACHINE = f"""
import runpy, socket, sys

sys.modules.update(dict.fromkeys(["ray", "apache_beam", "dvc", "mlflow", "stanza", "textblob", "timm"]))
sys.meta_path[:] = [finder for finder in sys.meta_path if "viscoref" not in finder.__module__]

def refuse_the_network(event, arguments):
    # The loaders' processes hand over their batches through a Unix socket.
    if event == "socket.getaddrinfo" or (event == "socket.connect" and arguments[0].family != socket.AF_UNIX):
        sys.exit(f"it used the network: {{arguments}}")

sys.addaudithook(refuse_the_network)
sys.path.insert(0, {str(SCRIPT.parent)!r})
runpy.run_path({str(SCRIPT)!r}, run_name="__main__")
"""


@pytest.mark.heavy
def test_every_device_path_runs_on_a_bare_machine_in_few_attention_shapes(tmp_path):
    command = [sys.executable, "-P", "-c", BARE_MACHINE, "--device", "cpu", "--seconds", "0"]
    environment = os.environ | {"HF_HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout.splitlines()[-1])
    assert 2 <= figures["attention_shapes"] <= 32
    assert len(figures["paths"]) == 6 and figures["agrees_with_cpu"]
    assert all(path["share_of_peak_flops"] > 0 for path in figures["paths"].values())
    assert min(figures["projected_hours"].values()) > 0
