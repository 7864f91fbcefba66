"""Running a step over shards with Beam. Only descriptors and counts travel; the data stays in files."""

import logging
import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from viscoref._errors import InputError, ViscorefError
from viscoref._files import read_json, write_json
from viscoref._progress import log_lines

Shard = TypeVar("Shard")

# Runners wrap exceptions in their own ways, so a user's error comes back as a count's name.
_ERROR = "error: "
# Named, because DirectRunner downloads another runner when it starts.
_LOCAL_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"


class Step(Generic[Shard]):
    """Work on one shard, which knows nothing of where it runs."""

    def setup(self) -> None:
        """Load what is too large to be sent to each worker."""

    def process(self, shard: Shard) -> Counter[str]:
        raise NotImplementedError


class _RunStep(beam.DoFn):  # type: ignore[misc]
    def __init__(self, step: Step[Any], total: int) -> None:
        super().__init__()
        self._step, self._total = step, total
        self._failure: str | None = None

    def setup(self) -> None:
        self._done, self._update = 0, log_lines("shards", self._total)
        try:
            self._step.setup()
        except ViscorefError as error:
            self._failure = str(error)

    def process(self, shard: Any) -> Iterator[tuple[str, int]]:
        if self._failure is None:
            try:
                yield from self._step.process(shard).items()
                self._done += 1
                self._update(self._done, "")
                return
            except (ViscorefError, OSError) as error:
                self._failure = str(error)
        yield _ERROR + self._failure, 1


def run_step(step: Step[Shard], shards: Sequence[Shard], scratch: Path) -> Counter[str]:
    """The step's counts, summed over the shards."""
    if not shards:
        return Counter()
    logging.getLogger("apache_beam").setLevel(logging.ERROR)
    options = PipelineOptions([_LOCAL_RUNNER, *shlex.split(os.environ.get("VISCOREF_BEAM_OPTIONS", ""))])
    totals = scratch / "counts.json"
    with beam.Pipeline(options=options) as pipeline:
        _ = (
            pipeline
            | "List" >> beam.Create(shards).with_output_types(Any)
            | type(step).__name__ >> beam.ParDo(_RunStep(step, len(shards)))
            | "Sum" >> beam.CombinePerKey(sum)
            | "Gather" >> beam.combiners.ToDict()
            | "Save" >> beam.Map(lambda counts: write_json(totals, counts))
        )
    counts = Counter(dict(sorted(read_json(totals).items())))
    for name in counts:
        if name.startswith(_ERROR):
            raise InputError(name.removeprefix(_ERROR))
    return counts
