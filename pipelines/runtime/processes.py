"""Running a function in several processes of this machine. They talk through pipes, and open no port."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from viscoref.core.errors import ResourceError
from viscoref.core.resources import environment

Job = TypeVar("Job")
# Each process has one core. A user's modules in the workspace must not shadow Python's.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}

_work: Callable[[Any], None]  # in a worker, its own copy


def run_in_processes(work: Callable[[Job], None], jobs: Sequence[Job], count: int) -> Iterator[None]:
    """Call `work` on each job, and yield as each ends. No process outlives a failure or this process."""
    # Not forked, because Arrow's and Beam's threads may hold locks.
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    with lifeline, held_end, ProcessPoolExecutor(count, context, _begin, (work, lifeline)) as pool:
        try:
            with environment(_ENVIRONMENT), _interrupts_blocked():
                futures = [pool.submit(_do, job) for job in jobs]
            for future in as_completed(futures):
                yield future.result()
        except BaseException as error:
            held_end.close()
            if isinstance(error, BrokenProcessPool):
                raise ResourceError(
                    "a worker process died, which is most often for lack of memory; lower VISCOREF_CORES "
                    "and run again, which keeps the finished shards"
                ) from error
            raise


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Processes that start meanwhile never see Ctrl-C, so only this one answers it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _begin(work: Callable[[Any], None], lifeline: Connection) -> None:
    global _work
    _work = work
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    """The system closes the parent's end however the parent ends."""
    lifeline.poll(None)
    os._exit(1)


def _do(job: Any) -> None:
    _work(job)
