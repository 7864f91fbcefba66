"""How much of a machine or cluster the user asks for. It is no setting, so changing it reruns nothing."""

import os
from dataclasses import dataclass

from viscoref._core.errors import SettingsError


@dataclass(frozen=True)
class AskedResources:
    workers: int | None = None
    gpus: int | None = None
    wait_seconds: int = 0  # for nodes that are missing


def asked_resources() -> AskedResources:
    workers, gpus = _number("VISCOREF_WORKERS", 1), _number("VISCOREF_GPUS", 0)
    if workers and gpus and workers != gpus:
        raise SettingsError(
            "each worker has one GPU, but VISCOREF_WORKERS and VISCOREF_GPUS differ; unset one"
        )
    return AskedResources(workers, gpus, _number("VISCOREF_WAIT_SECONDS", 0) or 0)


def _number(name: str, least: int) -> int | None:
    asked = os.environ.get(name, "")
    if asked and not (asked.isdecimal() and int(asked) >= least):
        raise SettingsError(f"{name} is {asked!r}; set it to a whole number from {least}, or unset it")
    return int(asked) if asked else None
