"""Getting a Ray cluster, the user's or a private one on loopback, and sharing its processors out."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import ray

from viscoref._errors import ResourceError
from viscoref._settings import asked_workers

# Only descriptors and small tables go through the object store, which by default takes 30% of the memory.
_OBJECT_STORE_BYTES = 256 << 20
# Each worker holds its own model. Beyond this many on one machine, threads are the cheaper way to grow.
_MAX_CPU_WORKERS_A_NODE = 4
# One for the process, because Ray keeps the first that it reads.
_TOKEN = secrets.token_hex(32)


@dataclass(frozen=True)
class Workers:
    count: int
    cpus: int  # each
    use_gpu: bool


@dataclass(frozen=True)
class Origin:
    """The driver's folders, so that a worker reads the relative paths and "~" of params.yaml as it does."""

    cwd: Path = field(default_factory=Path.cwd)
    home: Path = field(default_factory=Path.home)

    def adopt(self) -> None:
        if self.cwd.is_dir():
            os.chdir(self.cwd)
        if self.home.is_dir():
            os.environ["HOME"] = str(self.home)


@contextmanager
def ray_cluster() -> Iterator[None]:
    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS")
    with tempfile.TemporaryDirectory(prefix="viscoref-ray-") as home:
        try:
            _join(address) if address else _start(Path(home))
            yield
        finally:
            ray.shutdown()


def plan_workers(at_most: int) -> Workers:
    """One worker for each GPU if there are any. VISCOREF_WORKERS sets the count."""
    resources = ray.cluster_resources()
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU") and (node.get("GPU") or not gpus)]
    available, kind = (gpus, "GPUs") if gpus else (cpus, "CPUs")
    count = asked_workers() or gpus or sum(min(size, _MAX_CPU_WORKERS_A_NODE) for size in sizes)
    if not sizes or count > available:
        raise ResourceError(
            f"{max(count, 1)} workers are wanted, but Ray has {available} {kind}; "
            "lower VISCOREF_WORKERS, or add nodes"
        )
    count = min(count, at_most)
    on_each_node = -(-count // len(sizes))
    return Workers(count, max(min(sizes) // on_each_node, 1), use_gpu=bool(gpus))


def _join(address: str) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise ResourceError(
            f"no Ray cluster answers at {address}; correct RAY_ADDRESS, or unset it"
        ) from error


def _start(home: Path) -> None:
    # Unless its home has this file, a Ray head asks cloud metadata addresses which provider it runs on.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    (home / ".ray").mkdir(mode=0o700)
    (home / ".ray" / "auth_token").touch(mode=0o600)
    (home / ".ray" / "auth_token").write_text(_TOKEN)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    defaults = {
        "HF_HOME": str(cache / "huggingface"),
        "TORCH_HOME": str(cache / "torch"),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        # Ray's own 15 lets any other busy process starve the training.
        "RAY_worker_niceness": "0",
        # A busy laptop can take longer than Ray's minute to import torch in every worker.
        "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "300",
    }
    with _environment({**defaults, **os.environ, "HOME": str(home)}):
        ray.init(
            "local",
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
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
