import os

import joblib
import pytest

from viscoref.core.resources import lift_a_ray_jobs_thread_limit, processes_for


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
