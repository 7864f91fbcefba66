import os
from pathlib import Path

import psutil
import pytest
import ray

from viscoref._errors import SettingsError
from viscoref._settings import asked_workers
from viscoref.pipelines.cluster import ray_cluster


def test_a_local_cluster_has_a_private_home_and_stays_on_loopback(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("HF_HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    earlier = set(psutil.Process().children(recursive=True))
    with ray_cluster():
        processes = set(psutil.Process().children(recursive=True)) - earlier
        (head,) = (
            one.environ() for one in processes if any(part.endswith("dashboard.py") for part in one.cmdline())
        )
        assert (Path(head["HOME"]) / "ray_bootstrap_config.yaml").is_file()
        assert head["HF_HOME"] == str(tmp_path / ".cache" / "huggingface")
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        listening = {
            one.laddr.ip for found in processes for one in found.net_connections() if one.status == "LISTEN"
        }
        assert listening and listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert os.environ["HOME"] == str(tmp_path) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", ["0", "two", "-1"])
def test_a_bad_worker_count_is_refused(monkeypatch, count):
    monkeypatch.setenv("VISCOREF_WORKERS", count)
    with pytest.raises(SettingsError, match="VISCOREF_WORKERS"):
        asked_workers()
