"""Running a step over shards with Beam. Only descriptors travel; the data stays in storage."""

import logging
import os
import re
import shlex
import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import apache_beam as beam
import psutil
from apache_beam.options.pipeline_options import PipelineOptions

from viscoref._core import errors
from viscoref._core.errors import ResourceError, SettingsError, ViscorefError, explain
from viscoref._core.progress import log_lines
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.storage import shared_storage

Shard = TypeVar("Shard")

# Named, because DirectRunner downloads another runner when it starts.
_LOCAL_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"
# Runners wrap and escape exceptions in their own ways, so a user's error travels in their text, as hex.
_USERS_ERROR = re.compile(r"viscoref-error:(\w+):([0-9a-f]+)")


class Step(Generic[Shard]):
    """Work on one shard, which knows nothing of where it runs."""

    def setup(self) -> None:
        """Load what is too large to be sent to each worker."""

    def process(self, shard: Shard, output: Path) -> Counter[str]:
        """Write the shard's part of the stage's output under `output`, and give its counts."""
        raise NotImplementedError


class _RunStep(beam.DoFn):  # type: ignore[misc]
    def __init__(self, step: Step[Any], finished: FinishedShards, total: int) -> None:
        super().__init__()
        self._step, self._finished, self._total = step, finished, total

    def setup(self) -> None:
        self._done, self._update = 0, log_lines("shards", self._total)
        with _encoded_errors():
            self._step.setup()

    def process(self, element: Any) -> None:
        name, shard = element
        with _encoded_errors():
            self._finished.make(name, lambda output: self._step.process(shard, output))
        self._done += 1
        self._update(self._done, "")


def run_step(
    step: Step[Shard], shards: Mapping[str, Shard], finished: FinishedShards, output: Path
) -> Counter[str]:
    """Process the shards that `finished` lacks, gather all in `output`, and return the summed counts."""
    if waiting := finished.unfinished(shards):
        flags = _users_flags()
        # Its warnings name the options that it doesn't know. Its errors repeat what is raised.
        logging.getLogger("apache_beam").setLevel(logging.WARNING if flags else logging.CRITICAL)
        elements = [(name, shards[name]) for name in waiting]
        run = _RunStep(step, finished, len(waiting))

        def run_pipeline() -> None:
            with beam.Pipeline(options=PipelineOptions([_LOCAL_RUNNER, *flags])) as pipeline:
                listed = pipeline | "List" >> beam.Create(elements).with_output_types(Any)
                _ = listed | type(step).__name__ >> beam.ParDo(run)

        try:
            _supervised(run_pipeline) if flags else run_pipeline()
        except Exception as error:
            if found := _USERS_ERROR.search(str(error)):
                raise getattr(errors, found[1])(bytes.fromhex(found[2]).decode(errors="replace")) from None
            if not flags:
                raise
            cause = (str(error).strip().splitlines() or [type(error).__name__])[-1]
            raise ResourceError(
                f"Beam failed ({cause[:300]}); check VISCOREF_BEAM_OPTIONS and the workers' memory, then "
                "run again, which keeps the finished shards"
            ) from error
    return finished.gather(shards, output)


def for_beam_workers(path: Path) -> Address:
    """An address that Beam's workers can read. The default runner is in-process, so it needs no upload."""
    return Address.shared(path, shared_storage() if _users_flags() else None, _this_process)


def _users_flags() -> list[str]:
    try:
        return shlex.split(os.environ.get("VISCOREF_BEAM_OPTIONS", ""))
    except ValueError as error:
        raise SettingsError(f"VISCOREF_BEAM_OPTIONS can't be split ({error}); fix its quotes") from error


def _this_process() -> str:
    return f"{socket.gethostname()}/{os.getpid()}/{psutil.Process().create_time()}"


@contextmanager
def _encoded_errors() -> Iterator[None]:
    try:
        yield
    except (ViscorefError, OSError) as error:
        known = ResourceError(explain(error)) if isinstance(error, OSError) else error
        kind = next(one.__name__ for one in type(known).__mro__ if hasattr(errors, one.__name__))
        text = str(known).encode(errors="replace").hex()
        raise RuntimeError(f"viscoref-error:{kind}:{text} ({known})") from error


def _supervised(run_pipeline: Callable[[], None]) -> None:
    """Run the pipeline, and raise if a worker process dies. Beam's local runner would wait for ever."""
    endings: SimpleQueue[BaseException | None] = SimpleQueue()
    previous_hook, existing = threading.excepthook, set(psutil.Process().children(recursive=True))
    threading.excepthook = lambda failure: endings.put(failure.exc_value)

    def run() -> None:
        run_pipeline()
        endings.put(None)

    threading.Thread(target=run, daemon=True).start()
    try:
        if error := endings.get():
            raise error
    except BaseException:
        for worker in set(psutil.Process().children(recursive=True)) - existing:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        raise
    # The hook isn't restored after a failure, because the killed workers' threads are about to fail too.
    threading.excepthook = previous_hook
