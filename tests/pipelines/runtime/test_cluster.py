import os
from pathlib import Path

import psutil
import pytest
import ray

from viscoref.core.errors import ResourceError, SettingsError
from viscoref.core.resources import AskedResources, asked_resources
from viscoref.pipelines.runtime.cluster import Workers, ray_cluster, share_out


@pytest.mark.slow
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
        asked_resources()


HEAD, SMALL, LARGE = {}, {"CPU": 8, "GPU": 1}, {"CPU": 8, "GPU": 3}


@pytest.mark.parametrize(
    ("nodes", "asked", "workers"),
    [
        ([{"CPU": 16}], {}, Workers(4, 4, use_gpu=False)),
        ([HEAD, SMALL, LARGE], {}, Workers(4, 2, use_gpu=True)),
        ([{"CPU": 2}, SMALL], {"gpus": 1}, Workers(1, 8, use_gpu=True)),
        ([SMALL], {"gpus": 0, "workers": 2}, Workers(2, 4, use_gpu=False)),
    ],
)
def test_every_planned_worker_fits_a_node(nodes, asked, workers):
    assert share_out(nodes, AskedResources(**asked), at_most=8) == workers


@pytest.mark.parametrize(
    ("nodes", "asked", "has"),
    [
        ([{"CPU": 64}], {"gpus": 1}, "0 GPUs"),
        ([SMALL, LARGE], {"workers": 5}, "4 GPUs"),
        ([{"CPU": 2}], {"workers": 3}, "2 CPUs"),
        ([HEAD], {}, "0 CPUs"),
    ],
)
def test_asking_for_more_than_exists_is_refused(nodes, asked, has):
    with pytest.raises(ResourceError, match=f"Ray has {has}"):
        share_out(nodes, AskedResources(**asked), at_most=1)
