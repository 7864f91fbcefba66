"""Getting a Ray cluster, the user's or a private one on loopback, and sharing its processors out."""

import logging
import os
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from viscoref.core.errors import ResourceError
from viscoref.core.progress import counted, log_lines, warn
from viscoref.core.resources import AskedResources, asked_resources, cluster_address, environment, local_gpus
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.gpu_check import check_gpus
from viscoref.pipelines.runtime.storage import shared_storage

# Only descriptors and small tables go through the object store, which by default takes 30% of the memory.
_OBJECT_STORE_BYTES = 256 << 20
# Each worker holds its own model. Beyond this many on one machine, threads are the cheaper way to grow.
_MAX_CPU_WORKERS_PER_NODE = 4
# One token per process, because Ray caches the first one that it reads.
_TOKEN = secrets.token_hex(32)


@dataclass(frozen=True)
class Workers:
    count: int
    cpus: int  # per worker
    use_gpu: bool


@contextmanager
def ray_cluster() -> Iterator[None]:
    if ray.is_initialized():
        yield
        return
    address = cluster_address()
    with tempfile.TemporaryDirectory(prefix="viscoref-ray-") as home:
        try:
            _join(address) if address else _start(Path(home))
            yield
        finally:
            ray.shutdown()


def this_node() -> str:
    return str(ray.get_runtime_context().get_node_id())


def for_ray_workers(path: Path) -> Address:
    """An address that Ray's workers can read. A private cluster has one node, so it needs no upload."""
    return Address.shared(path, shared_storage() if cluster_address() else None, this_node)


def has_gpu() -> bool:
    """Whether Ray gave this worker a GPU."""
    if not ray.get_gpu_ids():
        return False
    import torch

    if not torch.cuda.is_available():
        raise ResourceError(
            "Ray gave a worker a GPU that torch can't use; check that node's driver and container"
        )
    return True


def keep_to_the_given_device() -> None:
    """Call this in an actor before it loads a model. One that got no GPU may still see its node's."""
    os.environ["VISCOREF_GPUS"] = "" if has_gpu() else "0"


def check_gpu_nodes() -> None:
    """Raise if a node has GPUs that can't do the work. The trials reserve nothing, so they never wait."""
    trial = ray.remote(num_cpus=0)(check_gpus)
    trials = {
        node["NodeManagerAddress"]: trial.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("GPU") and node["Resources"].get("CPU")
    }
    for address, result in trials.items():
        try:
            ray.get(result)
        except RayTaskError as error:
            raise ResourceError(f"on the node {address}, {error.cause}") from None
        except RayError:
            warn(f"the node {address} went away before its GPUs were checked")


def plan_workers(at_most: int) -> Workers:
    """Choose the workers: one per GPU if there are any, unless VISCOREF_WORKERS or VISCOREF_GPUS is set."""
    return _waiting_for_nodes(lambda: share_out(_nodes(), asked_resources(), at_most))


def replan_workers(before: Workers, at_most: int = 1) -> Workers:
    """Choose workers for the nodes left after a failure. Work that began on GPUs never moves to CPUs."""

    def plan() -> Workers:
        workers = share_out(_nodes(), asked_resources(), at_most)
        if before.use_gpu and not workers.use_gpu:
            raise ResourceError(
                "Ray has lost all its GPUs; add nodes and run again, which keeps what is done"
            )
        return workers

    return _waiting_for_nodes(plan)


def share_out(nodes: Sequence[Mapping[str, float]], asked: AskedResources, at_most: int) -> Workers:
    """Divide the CPUs and GPUs in `nodes`, which has each node's Ray resources, among the workers."""
    gpus = sum(int(node.get("GPU", 0)) for node in nodes if node.get("CPU"))
    use_gpu = bool(gpus if asked.gpus is None else asked.gpus)
    usable = [node for node in nodes if node.get("CPU") and (node.get("GPU") or not use_gpu)]
    sizes = [int(node["CPU"]) for node in usable]
    places = [min(int(node["GPU"]), int(node["CPU"])) for node in usable] if use_gpu else sizes
    wanted = asked.workers or asked.gpus
    if max(wanted or 1, asked.gpus or 0) > sum(places):
        raise ResourceError(
            f"{counted(max(wanted or 1, asked.gpus or 0), 'worker is', 'workers are')} wanted, but Ray has "
            f"{counted(sum(places), 'GPU' if use_gpu else 'CPU')} for them; add nodes, or lower "
            "VISCOREF_WORKERS or VISCOREF_GPUS"
        )
    if use_gpu:
        cpus = min(size // count for size, count in zip(sizes, places, strict=True))
        return Workers(min(wanted or sum(places), at_most), cpus, use_gpu=True)
    count = min(wanted or sum(min(size, _MAX_CPU_WORKERS_PER_NODE) for size in sizes), at_most)
    on_each_node = -(-count // len(sizes))
    return Workers(count, max(min(sizes) // on_each_node, 1), use_gpu=False)


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _waiting_for_nodes(plan: Callable[[], Workers]) -> Workers:
    seconds = asked_resources().wait_seconds
    deadline, update = time.monotonic() + seconds, log_lines("seconds of waiting for nodes", seconds)
    while True:
        try:
            return plan()
        except ResourceError:
            if (left := deadline - time.monotonic()) <= 0:
                raise
            update(int(seconds - left), "")
            time.sleep(1)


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
    # Workers that use a bucket need the user's credentials.
    (home / ".config").mkdir()
    for credentials in (".aws", ".config/gcloud"):
        (home / credentials).symlink_to(Path.home() / credentials)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    defaults = {
        "HF_HOME": str(cache / "huggingface"),
        "TORCH_HOME": str(cache / "torch"),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        # Ray's default of 15 lets any other busy process starve the training.
        "RAY_worker_niceness": "0",
    }
    with environment({**defaults, **os.environ, "HOME": str(home)}):
        ray.init(
            "local",
            # Ray's own count takes an Apple GPU, and CUDA_VISIBLE_DEVICES=-1, for one that torch can use.
            num_gpus=local_gpus(),
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
