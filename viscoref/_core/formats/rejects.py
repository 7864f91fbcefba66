"""Setting bad records aside, each with its place and reason."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from viscoref._core.errors import InputError
from viscoref._core.files import whole_file
from viscoref._core.formats.records import Rejection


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
