"""The Beam pipeline that makes shards: on this machine's cores, or on the runner that the user names."""

import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

import apache_beam as beam
import psutil
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions, WorkerOptions

from viscoref.core import errors
from viscoref.core.errors import ResourceError, ViscorefError, explain
from viscoref.core.progress import log_lines
from viscoref.pipelines.runtime.processes import run_in_processes

# Named, because DirectRunner downloads another runner when it starts.
_LOCAL_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"
# Runners wrap and escape exceptions in their own ways, so a user's error travels in their text, as hex.
_USERS_ERROR = re.compile(r"viscoref-error:(\w+):([0-9a-f]+)")

Make = Callable[[Any], None]


class _MakeEach(beam.DoFn):  # type: ignore[misc]
    def __init__(self, make: Make, total: int) -> None:
        super().__init__()
        self._make, self._total = make, total

    def setup(self) -> None:
        self._done, self._update = 0, log_lines("shards", self._total)

    def process(self, element: Any) -> None:
        with _encoded_errors():
            self._make(element)
        self._done += 1
        self._update(self._done, "")


class _MakeInProcesses(beam.DoFn):  # type: ignore[misc]
    """FnApiRunner's own processes are not used, because its servers for them listen on every interface."""

    def __init__(self, make: Make, count: int) -> None:
        super().__init__()
        self._make, self._count = make, count

    def process(self, elements: Sequence[Any]) -> None:
        update = log_lines("shards", len(elements))
        with _encoded_errors():
            for done, _ in enumerate(run_in_processes(self._make, elements, self._count), 1):
                update(done, "")


def run_pipeline(name: str, make: Make, elements: list[Any], flags: Sequence[str], processes: int) -> None:
    """Call `make` on each element. With the user's `flags`, their runner decides on the processes."""
    # Its warnings name the options that it doesn't know. Its errors repeat what is raised.
    logging.getLogger("apache_beam").setLevel(logging.WARNING if flags else logging.CRITICAL)
    if flags or processes == 1:
        values, transform = elements, beam.ParDo(_MakeEach(make, len(elements)))
    else:
        values, transform = [elements], beam.ParDo(_MakeInProcesses(make, processes))

    def run() -> None:
        with beam.Pipeline(options=pipeline_options(flags)) as pipeline:
            _ = pipeline | "List" >> beam.Create(values).with_output_types(Any) | name >> transform

    try:
        _supervised(run) if flags else run()
    except Exception as error:
        if str(error).startswith("KeyboardInterrupt"):  # Beam wraps Ctrl-C as it does any error
            raise KeyboardInterrupt from None
        if found := _USERS_ERROR.search(str(error)):
            raise getattr(errors, found[1])(bytes.fromhex(found[2]).decode(errors="replace")) from None
        if not flags:
            raise
        cause = (str(error).strip().splitlines() or [type(error).__name__])[-1]
        raise ResourceError(
            f"Beam failed ({cause[:300]}); check VISCOREF_BEAM_OPTIONS and the workers' memory, then "
            "run again, which keeps the finished shards"
        ) from error


def pipeline_options(flags: Sequence[str]) -> PipelineOptions:
    """Only Dataflow reads --sdk_container_image, so this also gives that image to runners such as Flink."""
    options = PipelineOptions([_LOCAL_RUNNER, *flags])
    image, portable = options.view_as(WorkerOptions).sdk_container_image, options.view_as(PortableOptions)
    has_own = portable.environment_config or portable.environment_options
    if image and portable.environment_type in (None, "DOCKER") and not has_own:
        portable.environment_type, portable.environment_config = "DOCKER", image
    return options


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
