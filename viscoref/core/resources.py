"""How much of a machine or cluster the user asks for. It is no setting, so changing it reruns nothing."""

import ctypes
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from viscoref.core.errors import SettingsError

# Starting a process takes about a second, which less work than this wouldn't repay.
_LEAST_SECONDS_FOR_A_PROCESS = 3


@dataclass(frozen=True)
class AskedResources:
    workers: int | None = None
    gpus: int | None = None
    wait_seconds: int = 0  # for nodes that are missing
    cores: int | None = None  # of the machine that runs the stage


def asked_resources() -> AskedResources:
    workers, gpus = _number("VISCOREF_WORKERS", 1), _number("VISCOREF_GPUS", 0)
    if workers and gpus and workers != gpus:
        raise SettingsError(
            "each worker has one GPU, but VISCOREF_WORKERS and VISCOREF_GPUS differ; unset one"
        )
    return AskedResources(
        workers, gpus, _number("VISCOREF_WAIT_SECONDS", 0) or 0, _number("VISCOREF_CORES", 1)
    )


def cluster_address() -> str | None:
    """The address of the user's own Ray cluster, if they name one."""
    return os.environ.get("RAY_ADDRESS") or None


def asks_for_actors() -> bool:
    asked = asked_resources()
    return bool(asked.workers or asked.gpus or cluster_address())


def local_gpus() -> int:
    """How many NVIDIA GPUs torch sees. It takes seconds to import, so it is asked only beside a driver."""
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count()


def may_use_gpu() -> bool:
    """False if this process surely can't, which is known without the seconds that importing torch takes."""
    try:
        return not _gpus_are_hidden() and bool(
            ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        )
    except OSError:
        return False


def uses_local_gpus() -> bool:
    return not (cluster_address() or _gpus_are_hidden()) and local_gpus() > 0


def uses_cluster_or_gpus() -> bool:
    return bool(cluster_address()) or uses_local_gpus()


def processes_for(seconds: float, gigabytes_each: float = 0.6) -> int:
    """How many processes should share work that would take one core about this long."""
    if asked := asked_resources().cores:
        return asked
    worthwhile = int(seconds / _LEAST_SECONDS_FOR_A_PROCESS)
    fitting = int(psutil.virtual_memory().available / 1e9 / gigabytes_each)
    return min(worthwhile, fitting, _usable_cores()) if min(worthwhile, fitting) > 1 else 1


def usable_threads() -> int:
    """For one process's arithmetic. Ray gives each worker its share of the cores in OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return (asked.isdecimal() and int(asked)) or asked_resources().cores or _usable_cores()


def lift_a_ray_jobs_thread_limit() -> None:
    """Ray starts every job with OMP_NUM_THREADS=1. This lifts that for the programs that are started next."""
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ and os.environ.get("OMP_NUM_THREADS") == "1":
        os.environ["OMP_NUM_THREADS"] = str(asked_resources().cores or _usable_cores())


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _gpus_are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or asked_resources().gpus == 0


def _usable_cores() -> int:
    """Unlike os.cpu_count, this heeds the process's affinity and a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def _number(name: str, least: int) -> int | None:
    asked = os.environ.get(name, "")
    if asked and not (asked.isdecimal() and int(asked) >= least):
        raise SettingsError(f"{name} is {asked!r}; set it to a whole number from {least}, or unset it")
    return int(asked) if asked else None
