import pytest
import ray

from tests.models.tiny import SETTINGS
from tests.pipelines.training.faulty import ListeningTask
from viscoref.pipelines.runtime.cluster import ray_cluster
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.training.ray_train import fit


@pytest.mark.slow
def test_two_workers_on_one_machine_take_no_hidden_gpu_and_listen_only_on_loopback(tmp_path, monkeypatch):
    monkeypatch.setenv("VISCOREF_WORKERS", "2")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    settings = SETTINGS.train_dialog.model_copy(update={"steps": 1, "batch_size": 2})
    with ray_cluster():
        assert "GPU" not in ray.cluster_resources()
        fitted = fit(ListeningTask(settings, tmp_path / "log"), Storage.at(tmp_path), tmp_path / "best")
    assert fitted.best["val/score"] == -0.5  # from both workers' counts
    workers = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    assert len(workers) == 2
    for *addresses, interface in workers:
        assert addresses and set(addresses) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert interface == "lo"
