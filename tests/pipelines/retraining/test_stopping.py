"""A scheduler may stop or kill a retraining at any time."""

import json
import os
import subprocess
import sys

import pytest

from tests.faults.processes import started
from tests.workspaces import folder_workspace
from viscoref.pipelines.runtime.dvc import run_lock

# Small programs stand for `viscoref run`, `submit` and `stop`.
RETRAIN = """
import sys
from viscoref.core.paths import Workspace
from viscoref.pipelines.retraining import commands
commands.RUN_DAG = [sys.executable, "-c", "import time; open('begun', 'w'); time.sleep(600)"]
commands.SUBMIT_DAG = [*commands.RUN_DAG, "on a cluster"]
commands._STOP_JOB = [sys.executable, "-c", "open('stops', 'a').write('x')"]
commands.retrain(Workspace.find(), getattr(commands, sys.argv[1]))
"""


@pytest.mark.parametrize("dag", ["RUN_DAG", "SUBMIT_DAG"])
def test_sigterm_stops_the_stages_or_the_job_and_a_killed_retraining_blocks_no_other(dag, tmp_path):
    workspace, begun = folder_workspace(tmp_path), tmp_path / "begun"
    for is_killed in (True, False):
        with started(tmp_path, sys.executable, "-c", RETRAIN, dag) as retraining:
            retraining.wait_for(begun.exists, "the DAG's start", 0.05)
            begun.unlink()
            if not is_killed:
                retraining.family()
                retraining.process.terminate()
                assert retraining.process.wait() == 143 and not retraining.family()
    assert "it was stopped" in (workspace.retraining / "history.jsonl").read_text()
    stops = tmp_path / "stops"
    assert stops.read_text() == "x" if dag == "SUBMIT_DAG" else not stops.exists()


def test_dvcs_lock_is_removed_unless_dvc_holds_it(tmp_path):
    def is_kept(pid):
        lock.write_text(json.dumps({"write": {"outputs/ingest": {"pid": pid, "cmd": "dvc repro"}}}))
        with run_lock(workspace):
            return lock.exists()

    workspace, lock = folder_workspace(tmp_path), tmp_path / ".dvc" / "tmp" / "rwlock"
    lock.parent.mkdir(exist_ok=True)
    with subprocess.Popen([sys.executable, "-c", "input()", "dvc"], stdin=subprocess.PIPE) as holder:
        assert is_kept(holder.pid) and not is_kept(os.getpid())
        holder.communicate(b"\n")
