"""Full disks, files that were cut short, and a lost MLflow server."""

import os
import shutil
import subprocess

import pytest

from tests.faults.processes import started
from tests.faults.servers import free_ports, mlflow_server
from tests.faults.small import assert_same_tables, assert_same_training, first_point, runs_of
from tests.workspaces import dvc, viscoref
from viscoref._files import folder_digest
from viscoref._formats.tables import shards

pytestmark = pytest.mark.slow
ONE_WORKER = {"VISCOREF_WORKERS": "1"}  # it starts sooner, where no weights are compared
OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("stage", ["ingest", "detect", "train_dialog main"])
def test_a_full_disk_is_named_and_the_earlier_output_stays(copy, stage):
    if not shutil.which("unshare") or subprocess.run([*OWN_MOUNTS, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace for a small disk")
    copy.work.mkdir(parents=True)
    before, script = (
        folder_digest(copy.output("")),
        f"mount -t tmpfs -o size=96k small $0 && viscoref stage {stage}",
    )
    with started(
        copy.root, *OWN_MOUNTS, "sh", "-c", script, copy.work, VISCOREF_AFRESH="1", **ONE_WORKER
    ) as run:
        assert "No space left on device" in run.ends(succeeds=False).splitlines()[-1]
    assert folder_digest(copy.output("")) == before


def test_a_truncated_shard_is_made_again_or_named(copy, reference):
    with started(copy.root, "viscoref", "stage", "detect", VISCOREF_AFRESH="1", **ONE_WORKER) as run:
        finished = run.wait_for(lambda: list(copy.work.glob("detect-*/scratch/regions/*.parquet")), "a shard")
        run.kill()
    cut_short(finished[0])
    with started(copy.root, "viscoref", "stage", "detect", VISCOREF_AFRESH="1", **ONE_WORKER) as run:
        assert f"{finished[0].name} is damaged" in run.ends(succeeds=True)
    assert_same_tables(copy, reference, ["detect"])

    published = shards(copy.output("ingest") / "dialogs")[0]
    cut_short(published)
    assert f"{published} is missing or damaged" in viscoref(copy.root, "stage", "select", status=1).stderr
    dvc(copy.root, "repro", "select")
    assert folder_digest(copy.output("ingest")) == folder_digest(reference.output("ingest"))


def test_a_truncated_checkpoint_is_named_with_its_mend(copy):
    train = (copy.root, "viscoref", "stage", "train_dialog", "main")
    with started(*train, **ONE_WORKER) as run:
        run.wait_for(lambda: first_point(copy.work, "dialog"), "a checkpoint")
        run.kill()
    (training,) = copy.work.glob("train_dialog-*/scratch/training")
    for pattern in ("*/model/weights.safetensors", "checkpoint_manager_snapshot.json"):
        for path in (training / "checkpoints").glob(pattern):
            cut_short(path)
        with started(*train, **ONE_WORKER) as run:
            assert f"is damaged; remove {training}" in run.ends(succeeds=False)


def test_training_outlives_mlflow_and_its_run_is_completed_later(copy, reference, tmp_path, monkeypatch):
    (port,), train = free_ports(1), ("stage", "train_dialog", "main")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    with mlflow_server(tmp_path / "mlflow", port) as server, started(copy.root, "viscoref", *train) as run:
        point = run.wait_for(lambda: first_point(copy.work, "dialog"), "a checkpoint")
        server.kill()
        assert "MLflow can't be used" in run.ends(succeeds=False)
    with mlflow_server(tmp_path / "mlflow", port):
        viscoref(copy.root, *train)
        assert_same_training(copy, reference, "dialog", point)
        assert len(runs_of(copy, "dialog")) == 1
