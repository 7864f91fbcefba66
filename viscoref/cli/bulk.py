"""Writing one line of results for each dialog of a log, so that a stopped run can go on where it ended."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import cache_folder, file_digest, read_json, value_digest, write_json
from viscoref.core.locks import exclusive
from viscoref.core.progress import counted, progress, say, warn
from viscoref.dialogs.logs import open_log
from viscoref.resolving.results import LogResult

_MARKER_FORMAT = 1


def count_dialogs(log: Path, targets: dict[str, Path | None]) -> int:
    """Read the whole log once, so that a fault in it, or in `targets`, shows before a model is loaded."""
    taken = {log.resolve(): "the log itself"}
    for flag, target in targets.items():
        if target is None:
            continue
        if target.resolve() in taken or (target.exists() and not target.is_file()):
            raise InputError(f"{flag} {target} is {taken.get(target.resolve(), 'no file')}; name a new file")
        taken[target.resolve()] = f"also {flag}"
    total = sum(1 for _ in open_log(log).records())
    if not total:
        raise InputError(f"{log} has no dialogs; give a file that has some")
    return total


def write_results(
    log: Path,
    total: int,
    target: Path,
    job: Any,
    results_from: Callable[[int], Iterable[LogResult[Any]]],
    then: Callable[[], None] | None = None,
) -> dict[str, int]:
    """Write the results, call `then`, and return the counts.

    `job` is whatever decides the results, besides the log. A stopped run goes on only if both are unchanged.
    `then` reads the log again, so it is called only if the log is still the same.
    """
    marker = target.with_name(f"{target.name}.unfinished")
    digest = file_digest(log)
    run = {"format": _MARKER_FORMAT, "job": value_digest(digest, str(log.resolve()), job)}
    lock = cache_folder() / "locks" / value_digest(str(target.resolve()))
    with exclusive(lock, f"another run is writing {target}"):
        goes_on = marker.exists() and target.exists() and read_json(marker) == run
        if goes_on:
            done, errors, first_error = _kept_lines(target)
            say(f"{target} already has {done:,} of {counted(total, 'dialog')}; going on from there")
        else:
            if marker.exists():
                say(f"the unfinished {target} is from another log, model or options; starting again")
            done, errors, first_error = 0, 0, ""
        results = islice(results_from(done), total - done)
        # The earlier output stays until the workers, if any, have shown that they work.
        first = list(islice(results, 1))
        if not goes_on:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(b"")
            write_json(marker, run)
        with target.open("a", encoding="utf-8", buffering=1) as out, progress("dialogs", total) as update:
            for found in chain(first, results):
                fields = asdict(found.result) if found.result else {"error": found.error}
                out.write(json.dumps({"id": found.id, **fields}) + "\n")
                done, errors = done + 1, errors + (found.error is not None)
                first_error = first_error or found.error or ""
                update(done, f"{errors:,} failed" if errors else "")
        if file_digest(log) != digest:
            changed = f"{log} changed during the run, and {target} has its first {counted(done, 'dialog')}"
            if then:
                raise InputError(f"{changed}; to get it rewritten, run on a copy that stays as it is")
            warn(changed)
        elif then:
            then()
        marker.unlink()
    failures = f"{counted(errors, 'dialog')} of {total:,} failed, and {target} has each cause"
    if errors == total:
        raise InputError(f"{failures}; the first is at {first_error}")
    if errors:
        warn(f"{failures}; the first is at {first_error}")
    return {"dialogs": total, "errors": errors}


def _kept_lines(target: Path) -> tuple[int, int, str]:
    """Cut off a half-written last line. Return how many lines and errors are kept, and the first error."""
    done, errors, first_error, size = 0, 0, "", 0
    with target.open("r+b") as stream:
        for line in stream:
            try:
                error = json.loads(line).get("error", "")
            except ValueError:
                break
            if not line.endswith(b"\n"):
                break
            done, errors, size = done + 1, errors + bool(error), size + len(line)
            first_error = first_error or error
        stream.truncate(size)
    return done, errors, first_error
