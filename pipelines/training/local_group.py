"""Joining the workers of one machine through a file. Torch's TCP store would listen on every interface."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray.train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


@dataclass
class LocalGroup(TorchConfig):
    store_file: str = ""  # a new one for each group of workers

    @property
    def backend_cls(self) -> type[Backend]:
        return _LocalBackend


class _LocalBackend(Backend):
    share_cuda_visible_devices = True  # NCCL needs to see the other workers' GPUs

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_join, backend_config)


def _join(group: LocalGroup) -> None:
    context = ray.train.get_context()
    rank, count = context.get_world_rank(), context.get_world_size()
    distributed.init_process_group(
        group.backend,
        store=distributed.FileStore(group.store_file, count),  # type: ignore[attr-defined]
        rank=rank,
        world_size=count,
        timeout=timedelta(seconds=group.timeout_s),
    )
