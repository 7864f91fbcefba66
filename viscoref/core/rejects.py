"""Setting bad records aside, each with its place and reason."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from viscoref.core.errors import InputError
from viscoref.core.files import whole_file

Record = TypeVar("Record")


@dataclass(frozen=True)
class Rejection:
    place: str
    reason: str

    @classmethod
    def of(cls, place: str, error: Exception) -> "Rejection":
        if not isinstance(error, ValidationError):
            return cls(place, str(error))
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "the record"
        message = "should be a JSON object" if problem["type"] == "model_type" else problem["msg"]
        return cls(place, f"{field}: {message}")


def all_or_error(records: Iterable[Record | Rejection], path: Path) -> Iterator[Record]:
    """Yield the records, and raise at the first rejection. Skipping one would change an evaluation score."""
    for record in records:
        if isinstance(record, Rejection):
            raise InputError(f"{path}, {record.place}: {record.reason}; fix that record")
        yield record


def set_aside(
    rejections: Sequence[Rejection], total: int, source: str, path: Path, stage: str, limit: float
) -> None:
    """Write them to `path`, and fail if they are more than `limit` of the `total`."""
    if not rejections:
        return
    with whole_file(path) as draft:
        lines = (json.dumps({"source": source, **asdict(found)}, ensure_ascii=False) for found in rejections)
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", errors="backslashreplace")
    if len(rejections) > limit * total:
        raise InputError(
            f"{source}: {len(rejections):,} of {total:,} records are bad, the first at {rejections[0].place} "
            f"({rejections[0].reason}); fix those listed in {path}, or raise {stage}.max_rejected_share"
        )
