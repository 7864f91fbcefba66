"""Whether this machine's NVIDIA GPUs can do the work: a trial in another process, and a verdict on it."""

import ctypes
import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass

from viscoref.core.errors import ResourceError, first_line

_TRIAL_SECONDS = 180
# The first driver for each major version of CUDA.
_DRIVERS = {12: 525, 13: 580}
_OR_CPU = "or set VISCOREF_GPUS=0 to use the CPU"


@dataclass(frozen=True)
class Card:
    name: str
    capability: int  # 90 for sm_90
    gigabytes: float
    fault: str | None  # what the trial's kernels raised


@dataclass(frozen=True)
class Trial:
    torch_cuda: int | None  # the major version of CUDA that torch is built for
    driver_cuda: int | None  # the latest that the driver runs; None if its library doesn't load
    architectures: list[str]  # that torch has kernels for, such as "sm_90"
    cards: list[Card]  # those that torch sees


def check_gpus() -> str:
    """Describe the GPUs, or raise if one can't be used. In another process, which frees them as it ends."""
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_TRIAL_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise ResourceError(
            f"the GPUs didn't answer in {_TRIAL_SECONDS} seconds; check them with nvidia-smi, {_OR_CPU}"
        ) from error
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
        raise ResourceError(f"the GPUs' trial crashed ({cause[:200]}); check the driver and torch, {_OR_CPU}")
    found = json.loads(done.stdout.splitlines()[-1])
    return judge(Trial(**found | {"cards": [Card(**card) for card in found["cards"]]}))


def judge(trial: Trial) -> str:
    faults = [_installation_fault(trial), *(_card_fault(card, trial) for card in trial.cards)]
    if fault := next(filter(None, faults), None):
        raise ResourceError(f"{fault}, {_OR_CPU}")
    cards = ", ".join(f"{one.name} (sm_{one.capability}, {one.gigabytes:.0f} GB)" for one in trial.cards)
    return f"a trial ran on {cards}, with CUDA {trial.torch_cuda}"


def _installation_fault(trial: Trial) -> str | None:
    if trial.torch_cuda is None:
        return "this torch is built without CUDA; install the one in requirements.lock"
    if trial.driver_cuda is None:
        return "NVIDIA's driver library can't be loaded; install it, give the container its GPUs"
    if trial.driver_cuda < trial.torch_cuda:
        driver = (
            f"driver {_DRIVERS[trial.torch_cuda]} or later" if trial.torch_cuda in _DRIVERS else "a later one"
        )
        return (
            f"torch needs CUDA {trial.torch_cuda}, and NVIDIA's driver runs only CUDA {trial.driver_cuda}; "
            f"install {driver}"
        )
    return None if trial.cards else "torch sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"


def _card_fault(card: Card, trial: Trial) -> str | None:
    if not any(_runs(architecture, card.capability) for architecture in trial.architectures):
        return (
            f"{card.name} is sm_{card.capability}, and torch has only {' '.join(trial.architectures)}; "
            "install a torch that is built for it, hide it with CUDA_VISIBLE_DEVICES"
        )
    if card.fault is None:
        return None
    return f"a small kernel failed on {card.name} ({card.fault[:200]}); check it with nvidia-smi"


def _runs(architecture: str, capability: int) -> bool:
    """Machine code runs on later cards of its own generation, and portable code on all later cards."""
    kind, _, number = architecture.partition("_")
    built_for = int(number.rstrip("af"))
    return built_for <= capability and (kind == "compute" or built_for // 10 == capability // 10)


def run_kernels(device: str) -> None:
    """One of each kind that the models use: cuBLAS, cuDNN and attention."""
    import torch
    from torch.nn import functional

    ones = torch.ones(2, 8, 16, 16, device=device, dtype=torch.float16)
    results = (
        ones @ ones / 16,
        functional.conv2d(ones, ones) / 2048,
        functional.scaled_dot_product_attention(ones, ones, ones),
    )
    if not all(((result - 1).abs() < 0.01).all() for result in results):
        raise RuntimeError("it gave a wrong result")


def _try_gpus() -> Trial:
    import torch

    cards = []
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        card, fault = torch.cuda.get_device_properties(index), None
        try:
            with torch.cuda.device(index):
                run_kernels(f"cuda:{index}")
        except RuntimeError as error:
            fault = first_line(error) or type(error).__name__
        cards.append(Card(card.name, 10 * card.major + card.minor, card.total_memory / 1e9, fault))
    built_for = int(torch.version.cuda.partition(".")[0]) if torch.version.cuda else None
    return Trial(built_for, _driver_cuda(), torch.cuda.get_arch_list(), cards)


def _driver_cuda() -> int | None:
    version = ctypes.c_int()
    with suppress(OSError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000 or None


if __name__ == "__main__":
    print(json.dumps(asdict(_try_gpus())))
