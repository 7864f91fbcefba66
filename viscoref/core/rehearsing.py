"""What a stage does only in a rehearsal: it notes the time of each part that grows with the data or steps."""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

TIMINGS_VARIABLE = "VISCOREF_REHEARSAL_TIMINGS"  # names the file of notes
ONE_VALIDATED_IN = 8

Item = TypeVar("Item")


@dataclass(frozen=True)
class Timing:
    part: str
    seconds: float
    max_growth: float = math.inf  # for a part that reads only so much of the data


def is_rehearsal() -> bool:
    return TIMINGS_VARIABLE in os.environ


def note(timing: Timing) -> None:
    if is_rehearsal():
        with Path(os.environ[TIMINGS_VARIABLE]).open("a", encoding="utf-8") as notes:
            print(json.dumps(asdict(timing)), file=notes)


@contextmanager
def timed(part: str, max_growth: float = math.inf) -> Iterator[None]:
    started = time.perf_counter()
    yield
    note(Timing(part, time.perf_counter() - started, max_growth))


def thinned(validation: list[Item]) -> list[Item]:
    return validation[::ONE_VALIDATED_IN] if is_rehearsal() else validation
