"""Time, memory and disk of the stages before training, at VisDial's full size and at a tenth of it.

`seconds`, `peak_rss_gb` and `growth` are of ingest, analyse and select. Each stage is a command of its own,
as under DVC. Then the cpu profile's ranker trains on all the dialogs until its first step ends.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import checkout  # noqa: F401
import psutil
from full_size import write_full_size
from ruamel.yaml import YAML

from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.corpora.tables import DIALOGS, shards
from viscoref.workspace.creating import create_workspace

TEXT_STAGES = ("ingest", "analyse", "select")
STAGE = (sys.executable, "-P", "-m", "viscoref", "stage")
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--share", type=float, default=1.0, help="of the official size, for the larger run")
    arguments = parser.parse_args()
    tenth, full = measure(arguments.share / 10), measure(arguments.share)
    figures = {name: full[name] for name in ("seconds", "peak_rss_gb")}
    print(json.dumps(figures | {"growth": full["seconds"] / tenth["seconds"], "full": full, "tenth": tenth}))


def measure(share: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="viscoref-scale-") as folder:
        workspace = prepare(Path(folder))
        dialogs = sum(write_full_size(workspace.data, share).values())
        stages = {name: run(workspace, name) for name in ("acquire", *TEXT_STAGES, "options", "detect")}
        selection = read_manifest(workspace.output("select")).summary
        if selection["dialogs"] != dialogs:
            sys.exit(f"error: {selection['dialogs']} of {dialogs} dialogs came through")
        seconds = sum(stages[name]["seconds"] for name in TEXT_STAGES)
        return {
            **selection,
            "strings": read_manifest(workspace.output("analyse")).summary["strings"],
            "input_gb": gigabytes(workspace.data),
            "seconds": seconds,
            "peak_rss_gb": max(stages[name]["peak_rss_gb"] for name in TEXT_STAGES),
            "stages": stages,
            "training": start_training(workspace),
        }


def prepare(root: Path) -> Workspace:
    create_workspace(root, "cpu", None)
    params = YAML().load(root / "params.yaml")
    params["acquire"]["source"], params["options"]["max_train_dialogs"] = "folder", None
    params["train_dialog"]["steps"] = 100  # so that the first step is a point of the curve
    YAML().dump(params, root / "params.yaml")
    return Workspace.at(root)


def run(workspace: Workspace, stage: str) -> dict[str, float]:
    """The kernel's own peak, of the largest among the stage's processes."""
    started = time.monotonic()
    process = subprocess.Popen([*STAGE, stage], cwd=workspace.root, stdout=sys.stderr)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"error: {stage} failed")
    return {
        "seconds": time.monotonic() - started,
        "peak_rss_gb": usage.ru_maxrss * RSS_UNIT / 1e9,
        "disk_gb": gigabytes(workspace.output(stage)),
    }


def start_training(workspace: Workspace) -> dict[str, float]:
    """A worker that loaded every shard would grow by `shards_in_memory_gb` from one size to the other."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen([*STAGE, "train_dialog", "main"], cwd=workspace.root, stdout=sys.stderr)
    try:
        while not any(workspace.work.glob("train_dialog-*/scratch/training/curve.json")):
            if process.poll() is not None:
                sys.exit("error: training ended before its first step")
            for one in (process, *process.children(recursive=True)):
                with suppress(psutil.Error):
                    peak = max(peak, one.memory_info().rss)
            time.sleep(0.5)
        seconds = time.monotonic() - started
    finally:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGINT)
        process.wait()
    loaded = sum(DIALOGS.read_arrow(path).nbytes for path in shards(workspace.output("options") / "train"))
    return {"first_step_seconds": seconds, "peak_rss_gb": peak / 1e9, "shards_in_memory_gb": loaded / 1e9}


def gigabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e9


if __name__ == "__main__":
    main()
