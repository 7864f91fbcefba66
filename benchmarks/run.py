"""The time and peak memory of a command and all its processes.

python benchmarks/run.py viscoref run
"""

import json
import sys
import time
from contextlib import suppress

import psutil

SECONDS_BETWEEN_SAMPLES = 3


def memory_of(root: psutil.Process) -> int:
    """On Linux, pages that processes share are counted once."""
    total = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total


if __name__ == "__main__":
    started, peak = time.monotonic(), 0
    command = psutil.Popen(sys.argv[1:], stdout=sys.stderr)
    while command.poll() is None:
        peak = max(peak, memory_of(command))
        with suppress(psutil.TimeoutExpired):
            command.wait(SECONDS_BETWEEN_SAMPLES)
    print(json.dumps({"seconds": time.monotonic() - started, "peak_gb": peak / 1e9}))
    sys.exit(command.returncode)
