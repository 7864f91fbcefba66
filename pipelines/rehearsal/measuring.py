"""Running one stage in a process of its own, and measuring it."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil

from viscoref.core.errors import ResourceError, ViscorefError
from viscoref.core.paths import Workspace
from viscoref.core.progress import say
from viscoref.core.rehearsing import TIMINGS_VARIABLE, Timing
from viscoref.pipelines.rehearsal.projecting import Cost
from viscoref.pipelines.runtime.stopping import STOPPED_STATUSES, wait_or_stop

_POLL_SECONDS = 1


def measure(
    workspace: Workspace, stage: str, environment: Mapping[str, str], in_parts: bool = True
) -> tuple[Cost, list[Timing]]:
    say(f"Rehearsing {stage}")
    notes, ended = workspace.state / "timings.jsonl", Event()
    notes.write_text("")
    command = [sys.executable, "-P", "-m", "viscoref", "stage", *stage.split("@")]
    environment = {**environment, "DVC_ROOT": str(workspace.root)}
    environment |= {TIMINGS_VARIABLE: str(notes)} if in_parts else {}
    bytes_before, started = _bytes_in(workspace.output("")), time.monotonic()
    with (
        subprocess.Popen(command, cwd=workspace.root, env=environment, stdout=2) as process,
        ThreadPoolExecutor(1) as watcher,
    ):
        peak = watcher.submit(_peak_memory, psutil.Process(process.pid), ended)
        try:
            status = wait_or_stop(process)
        finally:
            ended.set()
    _raise_failure(stage, status)
    took = Cost(time.monotonic() - started, peak.result(), _bytes_in(workspace.output("")) - bytes_before)
    return took, [Timing(**json.loads(line)) for line in notes.read_text().splitlines()]


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _raise_failure(stage: str, status: int) -> None:
    if status in (*STOPPED_STATUSES, 128 + signal.SIGINT):
        sys.exit(status)
    if status == -signal.SIGKILL:
        raise ResourceError(
            f"{stage} was killed in the rehearsal, which is most often for lack of memory; lower its "
            "batch_size, or VISCOREF_WORKERS and VISCOREF_CORES"
        )
    if status:
        raise ViscorefError(f"{stage} failed in the rehearsal; mend what it says above, and rehearse again")


def _peak_memory(stage: psutil.Process, ended: Event) -> int:
    """Of the stage with its workers. Where the system can tell, pages that they share count once."""
    peak = 0
    while not ended.wait(_POLL_SECONDS if peak else _POLL_SECONDS / 4):
        total = 0
        with suppress(psutil.Error):
            for process in (stage, *stage.children(recursive=True)):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
        peak = max(peak, total)
    return peak
