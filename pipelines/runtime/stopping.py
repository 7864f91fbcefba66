"""Waiting for a child process, and ending it with all that it started when this process is told to stop."""

import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import psutil

# Schedulers usually allow 30 seconds between SIGTERM and SIGKILL.
_SECONDS_TO_CLEAN_UP = 15
_STOPPING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
STOPPED_STATUSES = [128 + number for number in _STOPPING_SIGNALS]


def wait_or_stop(process: "subprocess.Popen[bytes]") -> int:
    """Return the child's exit status or, if a signal stopped it, 128 plus that signal as shells do."""
    received: list[int] = []
    with _when_told_to_stop(received.append):
        while not received:
            # After Ctrl-C the children have had the same signal, and are cleaning up.
            with suppress(KeyboardInterrupt, subprocess.TimeoutExpired):
                return process.wait(0.2)
        _end_with_descendants(process.pid)
        return 128 + received[0]


def exiting_when_told_to_stop() -> AbstractContextManager[None]:
    """A container's process 1 ignores every signal that it has no handler for."""
    return _when_told_to_stop(lambda number: sys.exit(128 + number))


@contextmanager
def _when_told_to_stop(react: Callable[[int], None]) -> Iterator[None]:
    # `nohup` ignores SIGHUP, and that must hold.
    heeded = [one for one in _STOPPING_SIGNALS if signal.getsignal(one) != signal.SIG_IGN]
    handlers = {one: signal.signal(one, lambda number, _: react(number)) for one in heeded}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _end_with_descendants(pid: int) -> None:
    """Interrupt them as Ctrl-C would, which lets a stage shut Ray down. Kill those that go on."""
    # A shell's background job ignores SIGINT, and so do its children.
    request = signal.SIGTERM if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else signal.SIGINT
    processes = _with_descendants([psutil.Process(pid)])
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(request)
    _, running = psutil.wait_procs(processes, _SECONDS_TO_CLEAN_UP)
    for process in _with_descendants(running):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _with_descendants(processes: list[psutil.Process]) -> list[psutil.Process]:
    found = list(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += process.children(recursive=True)
    return list(dict.fromkeys(found))
