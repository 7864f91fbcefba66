import ctypes
import os
from types import SimpleNamespace

import joblib
import pytest

from viscoref.core.resources import lift_a_ray_jobs_thread_limit, local_gpus, processes_for


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("VISCOREF_CORES", raising=False)


def test_processes_follow_the_work_the_cores_and_the_memory(monkeypatch):
    assert [processes_for(seconds, gigabytes_each=0.001) for seconds in (0, 5, 10, 1000)] == [1, 1, 3, 8]
    assert processes_for(1000, gigabytes_each=1e6) == 1
    monkeypatch.setenv("VISCOREF_CORES", "2")
    assert processes_for(0) == processes_for(1000) == 2


@pytest.mark.parametrize(
    ("in_job", "before", "after"), [(True, "1", "8"), (True, "3", "3"), (False, "1", "1")]
)
def test_only_the_thread_limit_that_ray_gives_a_job_is_lifted(monkeypatch, in_job, before, after):
    from ray._private.runtime_env.constants import RAY_JOB_CONFIG_JSON_ENV_VAR

    if in_job:
        monkeypatch.setenv(RAY_JOB_CONFIG_JSON_ENV_VAR, "{}")
    monkeypatch.setenv("OMP_NUM_THREADS", before)
    lift_a_ray_jobs_thread_limit()
    assert os.environ["OMP_NUM_THREADS"] == after


@pytest.mark.parametrize(("visible", "count"), [("0,1,2", 3), ("1", 1), ("0,7", 1), ("-1", 0), ("", 0)])
def test_gpus_are_counted_as_torch_counts_them(monkeypatch, visible, count):
    import torch

    if not torch.backends.cuda.is_built() or torch.cuda.is_available():
        pytest.skip("needs torch for CUDA, and no real GPU")

    def three(found):
        found._obj.value = 3
        return 0

    driver = SimpleNamespace(nvmlInit=lambda: 0, nvmlDeviceGetCount_v2=three)
    monkeypatch.setattr(ctypes, "CDLL", lambda name: driver)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_gpus() == count
