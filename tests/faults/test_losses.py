"""Full disks, Ctrl-C, files that were cut short, and lost workers and servers.

Each test has several faults in a row, because starting Ray and torch is most of its time.
"""

import os
import shutil
import subprocess

import pytest

from tests.faults.processes import started, until
from tests.faults.servers import free_ports, mlflow_server
from tests.faults.small import assert_same_tables, assert_same_training, first_point, forget
from tests.workspaces import dvc, viscoref
from viscoref.core.files import folder_digest, remove
from viscoref.corpora.tables import shards
from viscoref.pipelines.runtime.dvc import locked_stages

pytestmark = pytest.mark.slow
TRAIN = ("stage", "train_dialog", "main")
OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


# Unless it starts afresh, training fills the disk as it copies the previous model.
@pytest.mark.parametrize(
    ("stage", "afresh"), [("ingest", ""), ("train_dialog main", ""), ("train_dialog main", "1")]
)
def test_a_full_disk_is_named_and_the_earlier_output_stays(copy, stage, afresh):
    if not shutil.which("unshare") or subprocess.run([*OWN_MOUNTS, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace for a small disk")
    copy.work.mkdir(parents=True)
    before = folder_digest(copy.output(""))
    script = f"mount -t tmpfs -o size=96k small $0 && VISCOREF_AFRESH={afresh} viscoref stage {stage}"
    with started(copy.root, *OWN_MOUNTS, "sh", "-c", script, copy.work) as run:
        assert "No space left on device" in run.ends(succeeds=False).splitlines()[-1]
    assert folder_digest(copy.output("")) == before


def interrupt(workspace, stage, is_under_way):
    forget(workspace, stage)
    remove(workspace.root / ".dvc" / "cache" / "runs")
    with started(workspace.root, "viscoref", "run", stage) as run:
        run.wait_for(lambda: "Running stage" in run.output, "its start")
        assert "another run is going on" in viscoref(workspace.root, "run", status=1).stderr
        run.wait_for(is_under_way, "its workers", pause=0.02)
        assert run.named("ray::")
        run.interrupt()
        run.ends(succeeds=False)
        until(lambda: not run.family(), "its processes to go")
    assert stage not in locked_stages(workspace)


def test_detection_gets_over_ctrl_c_a_truncated_shard_and_a_killed_actor(copy, reference):
    def finished():
        written = sorted(copy.work.glob("detect-*/scratch/shards/*/*.parquet"))
        return [path for path in written if path.parent.with_suffix(".json").exists()]

    interrupt(copy, "detect", finished)
    cut_short(finished()[0])
    with started(copy.root, "viscoref", "stage", "detect") as run:
        run.wait_for(lambda: run.named("ray::Detect"), "a busy detector")[0].kill()
        output = run.ends(succeeds=True)
    assert "is damaged" in output and "another takes its shard" in output
    assert_same_tables(copy, reference, ["detect"])


def test_a_truncated_output_is_named_and_dvc_restores_it(copy, reference):
    published = shards(copy.output("ingest") / "dialogs")[0]
    cut_short(published)
    assert f"{published} is missing or damaged" in viscoref(copy.root, "stage", "select", status=1).stderr
    dvc(copy.root, "repro", "select")
    assert folder_digest(copy.output("ingest")) == folder_digest(reference.output("ingest"))


def test_training_ends_at_ctrl_c_and_names_a_truncated_checkpoint(copy):
    interrupt(copy, "train_dialog@main", lambda: first_point(copy.work, "dialog"))
    (training,) = copy.work.glob("train_dialog-*/scratch/training")
    for pattern in ("*/model/weights.safetensors", "checkpoint_manager_snapshot.json"):
        for path in (training / "checkpoints").glob(pattern):
            cut_short(path)
        with started(copy.root, "viscoref", *TRAIN) as run:
            assert f"is damaged; remove {training}" in run.ends(succeeds=False)


def test_training_gets_over_a_killed_worker_and_a_lost_mlflow(copy, reference, tmp_path, monkeypatch):
    (port,) = free_ports(1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    with mlflow_server(tmp_path / "mlflow", port) as server, started(copy.root, "viscoref", *TRAIN) as run:
        point = run.wait_for(lambda: first_point(copy.work, "dialog"), "a checkpoint")
        run.named("ray::RayTrainWorker")[0].kill()
        server.kill()
        output = run.ends(succeeds=False)
    assert "a training worker failed" in output and "MLflow can't be used" in output
    with mlflow_server(tmp_path / "mlflow", port):
        viscoref(copy.root, *TRAIN)
        assert_same_training(copy, reference, point)
