"""Check and time everything that the full profile runs on a GPU, with random weights and generated inputs.

It needs no data, network, Ray, Beam, DVC or MLflow, and runs from a checkout that isn't installed. Each
path's results are compared with the CPU's in float32, and it exits with 1 if any differ too much. With
`--device cpu` the models are tiny, and the CPU plays the GPU's part with a GPU's padding.
"""

import argparse
import gc
import json
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import checkout  # noqa: F401
import device_paths as paths
import torch
from profiles import changed, profile_settings
from random_models import save_bert, save_detector, save_picture_encoder
from torch.utils.flop_counter import FlopCounterMode
from transformers.utils import logging

from viscoref import ViscorefError
from viscoref.core.params import Settings

CPU = torch.device("cpu")
# Of a result's norm. On a CPU, bfloat16 moved the results of narrow models by less than 0.01.
TOLERANCE = 0.1
SHAPE_STEPS = 200
PICTURES, VAL_DIALOGS, VISPRO_VAL_DIALOGS = 133_351, 2_064, 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--seconds", type=float, help="to time each path for; 20 on a GPU and 0.5 on a CPU")
    parser.add_argument("--peak-tflops", type=float, help="by default, the rate of one large matrix product")
    arguments = parser.parse_args()
    device, tiny = torch.device(arguments.device), arguments.device == "cpu"
    if not tiny and not torch.cuda.is_available():
        sys.exit("error: torch finds no GPU; see `nvidia-smi`, or try the benchmark with --device cpu")
    seconds = (0.5 if tiny else 20) if arguments.seconds is None else arguments.seconds
    started, peak = time.monotonic(), arguments.peak_tflops or peak_tflops(device)

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with tempfile.TemporaryDirectory(prefix="viscoref-gpu-") as folder:
        settings = with_random_models(Path(folder), tiny)
        ranker, resolver = paths.RankerTask(settings, 32 if tiny else 2048), paths.ResolverTask(settings)
        pictures = 2 if tiny else 32
        builders = {
            "ranker_training": ("dialogs", partial(paths.training, ranker)),
            "ranker_scoring": ("dialogs", partial(paths.ranker_scoring, ranker)),
            "resolver_training": ("dialogs", partial(paths.training, resolver)),
            "resolver_scoring": ("dialogs", partial(paths.resolver_scoring, resolver)),
            "detector": ("pictures", partial(paths.detection, settings.detect, pictures)),
            "picture_encoder": ("pictures", partial(paths.picture_encoding, settings.detect, pictures)),
        }
        found = {}
        for name, (unit, build) in builders.items():
            found[name] = measure(build, device, unit, seconds, peak)
            print(name, json.dumps(found[name]), file=sys.stderr)
        shapes = attention_shapes(ranker)
    figures = {
        "device": "cpu" if tiny else torch.cuda.get_device_name(device),
        "width": "tiny" if tiny else "full",
        "torch": torch.__version__,
        "peak_tflops": peak,
        "attention_shapes": shapes,
        "agrees_with_cpu": all(one["agrees_with_cpu"] for one in found.values()),
        "paths": found,
        "projected_hours": projected_hours(found),
        "seconds": time.monotonic() - started,
    }
    print(json.dumps(figures))
    if not figures["agrees_with_cpu"]:
        sys.exit("error: some results differ from the CPU's; see `difference_from_cpu`")


def with_random_models(folder: Path, tiny: bool) -> Settings:
    full = profile_settings("full")
    training = {"encoder": save_bert(folder / "bert", tiny)}
    detect = {
        "model": save_detector(folder / "detector", tiny),
        "picture_encoder": save_picture_encoder(folder / "siglip", tiny),
    }
    if tiny:
        training, detect = training | {"batch_size": 2}, detect | {"short_side": 64}
    changes = {"train_coref": training, "train_dialog": training, "detect": detect}
    return changed(full, changes)


def as_on_a_gpu() -> AbstractContextManager[Any]:
    return patch("viscoref.models.gpu._WITHOUT_PADDING", ())


def measure(
    build: Callable[[torch.device], paths.Work], device: torch.device, unit: str, seconds: float, peak: float
) -> dict[str, Any]:
    with patch("viscoref.models.precision._has_bfloat16", lambda _: False):
        expected = {name: value.float() for name, value in build(CPU).results().items()}
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    with as_on_a_gpu():
        work = build(device)
        differences = {
            name: float((value.float().cpu() - expected[name]).norm() / expected[name].norm())
            for name, value in work.results().items()
        }
        rate(work.jobs, device, seconds / 4)  # warms up
        per_second = rate(work.jobs, device, seconds)
        # The counter's hooks, which only say which module did the work, fail in inference mode.
        with (
            patch("torch.utils.module_tracker.register_multi_grad_hook"),
            FlopCounterMode(display=False) as counter,
        ):
            count = next(work.jobs)
    figures = {
        f"{unit}_per_second": per_second,
        "peak_memory_gb": peak_memory(device) / 1e9,
        "share_of_peak_flops": counter.get_total_flops() / count * per_second / (peak * 1e12),
        "difference_from_cpu": differences,
        "agrees_with_cpu": all(difference <= TOLERANCE for difference in differences.values()),
    }
    if work.learner:
        figures["dialogs_in_pass"] = work.learner.dialogs_in_pass
    if work.learner and device.type == "cuda":
        figures["host_waits_in_step"] = host_waits(work.jobs)
    return figures


def rate(jobs: Iterator[int], device: torch.device, seconds: float) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    started = time.perf_counter()
    done = next(jobs)
    while time.perf_counter() - started < seconds:
        done += next(jobs)
    synchronize()
    return done / (time.perf_counter() - started)


def host_waits(jobs: Iterator[int]) -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        next(jobs)
        torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(warning.message) for warning in caught)


def peak_memory(device: torch.device) -> int:
    """On a CPU it is the whole process's peak so far."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def peak_tflops(device: torch.device) -> float:
    side, dtype = (8192, torch.float16) if device.type == "cuda" else (512, torch.float32)
    matrix = torch.randn(side, side, dtype=dtype, device=device)
    # Each job is ten products, and counts their rows.
    rates = [rate(iter(lambda: sum(len(matrix @ matrix) for _ in range(10)), 0), device, 0) for _ in range(3)]
    return max(rates) * 2 * side**2 / 1e12


def attention_shapes(task: paths.RankerTask) -> int:
    """The distinct (rows, queries, keys) in that many batches of the full profile's size."""
    model, size = task.build_model(), profile_settings("full").train_dialog.batch_size
    with as_on_a_gpu():
        batches = (
            task.batch(model, step, range(step * size, (step + 1) * size)) for step in range(SHAPE_STEPS)
        )
        return len(
            {(*block.queries.shape, block.keys.shape[1]) for one in batches for block in one.packed.blocks}
        )


def projected_hours(found: dict[str, dict[str, Any]]) -> dict[str, float]:
    """The full profile on this one device, with validation. Work that stays on the CPU is left out."""
    full = profile_settings("full")
    ranker, resolver = full.train_dialog, full.train_coref

    def hours(path: str, count: float, unit: str = "dialogs") -> float:
        return count / found[path][f"{unit}_per_second"] / 3600

    ranked = ranker.steps // ranker.validate_every * full.options.holdout_dialogs
    resolved = resolver.steps // resolver.validate_every * VISPRO_VAL_DIALOGS * len(resolver.protocols)
    stages = {
        "detect": hours("detector", PICTURES, "pictures") + hours("picture_encoder", PICTURES, "pictures"),
        "train_coref": hours("resolver_training", resolver.steps * resolver.batch_size)
        + hours("resolver_scoring", resolved),
        "train_dialog": hours("ranker_training", ranker.steps * ranker.batch_size)
        + hours("ranker_scoring", ranked),
        # It scores val with the pictures and without them.
        "evaluate_dialog": hours("ranker_scoring", 2 * VAL_DIALOGS),
    }
    return stages | {"total": sum(stages.values())}


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
