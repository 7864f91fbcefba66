"""The text stages on a real runner, whose workers are other processes and read only from the storage."""

import pytest
from distributed import LocalCluster
from distributed.comm import inproc

from tests.corpora import samples
from tests.workspaces import folder_workspace, run_stages
from viscoref.core.files import folder_digest, remove
from viscoref.pipelines.data import ingest_parts

pytestmark = pytest.mark.slow
DASK = "apache_beam.runners.dask.dask_runner.DaskRunner"
STAGES = ("acquire", "ingest", "analyse", "select")


def test_dasks_workers_give_the_default_runners_bytes(tmp_path, monkeypatch):
    workspace = folder_workspace(tmp_path / "work space")
    samples.save_json(workspace.data / "visdial_1.0_train.json", samples.visdial())
    samples.save_lines(workspace.data / "dialogs.jsonl", [samples.own_dialog()])
    monkeypatch.setattr(ingest_parts, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(ingest_parts, "SHARD_ROWS", 1)
    run_stages(workspace, *STAGES)
    expected = folder_digest(workspace.output(""))
    remove(workspace.output(""))

    monkeypatch.chdir(workspace.root)
    monkeypatch.setenv("VISCOREF_STORAGE", str(tmp_path / "storage"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # Dask finds this address by opening a socket toward a public server.
    monkeypatch.setattr(inproc, "get_ip", lambda: "127.0.0.1")
    on_loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as cluster:
        flags = f"--runner={DASK} --dask_client_address={cluster.scheduler_address}"
        monkeypatch.setenv("VISCOREF_BEAM_OPTIONS", flags)
        run_stages(workspace, *STAGES)
    assert folder_digest(workspace.output("")) == expected
    assert any((tmp_path / "cache").rglob("head.json"))
