"""Writing one line of results for each dialog of a log, so that a stopped run can go on where it ended.

If there is an earlier output, the lines go into a draft beside it, which replaces it once the run succeeds.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from viscoref.core.errors import InputError
from viscoref.core.files import (
    cache_folder,
    file_digest,
    folder_digest,
    keep_rights,
    read_json,
    value_digest,
    whole_file,
    write_json,
)
from viscoref.core.locks import exclusive
from viscoref.core.model_info import read_any_info
from viscoref.core.outputs import Output, is_same_file, is_vacant
from viscoref.core.own_code import code_root, own_code_digest
from viscoref.core.progress import counted, progress, say, warn
from viscoref.core.source_code import code_digest
from viscoref.resolving.results import LogResult

MAX_FAILED_SHARE = 0.5
# Version 1 has no `draft`, and its `job` says nothing of the code, so its lines are never continued.
_MARKER_FORMAT = 2
_RESULT_KEYS = ({"id", "error"}, {"id", "pronouns", "rewritten"}, {"id", "turn", "answers"})


@dataclass(frozen=True)
class LogRun:
    log: Path
    out: Output
    rewritten: Output | None

    @classmethod
    def checked(cls, command: str, log: Path, target: Path, rewritten: Path | None, overwrite: bool) -> Self:
        """Refuse the files' names now, before the log is read and a model is loaded."""
        inputs = {log: "the log itself"}
        copy = Output(rewritten, f"{command} --rewritten", inputs, overwrite) if rewritten else None
        # Lines are appended, so they go to the file that a link names.
        target = target.resolve() if target.is_symlink() else target
        run = cls(log, Output(target, f"{command} --out", inputs, overwrite), copy)
        run.out.check_place()
        if copy:
            if any(is_same_file(copy.path, one) for one in (target, run.draft.path, run.marker)):
                raise InputError(f"--rewritten {rewritten} is also --out; name a new file")
            copy.check()
        run.place_for_lines()
        return run

    @property
    def marker(self) -> Path:
        return self.out.path.with_name(f"{self.out.path.name}.unfinished")

    @property
    def draft(self) -> Output:
        target = self.out.path
        inputs = {**self.out.inputs, target: "the earlier output"}
        return replace(self.out, path=target.with_name(f"{target.name}.new"), inputs=inputs)

    def place_for_lines(self) -> tuple[Output, Any]:
        """The output or its draft, and the job of the stopped run whose lines it has, if any."""
        marker = self._read_marker()
        lines = self.draft if marker.get("draft") else self.out
        lines.check_place()
        if not (marker and lines.path.exists() and _begins_with_a_result(lines.path)):
            lines, marker = self.out if is_vacant(self.out.path) else self.draft, {}
        if lines != self.out:
            self.out.check()
        if not marker:
            lines.check()
        return lines, marker.get("job")

    def _read_marker(self) -> dict[str, Any]:
        replace(self.out, path=self.marker).check_place()
        try:
            marker = read_json(self.marker)
            return {"job": marker["job"], "draft": marker.get("draft")}
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.marker} is not the record of a stopped run; move it away") from error


@dataclass
class Tally:
    done: int = 0
    errors: int = 0
    first_error: str = ""

    def add(self, error: str | None) -> None:
        self.done, self.errors = self.done + 1, self.errors + (error is not None)
        self.first_error = self.first_error or error or ""

    def lines(self, results: Iterable[LogResult[Any]], total: int) -> Iterator[dict[str, Any]]:
        """Each result as its line has it, counted once it has been taken."""
        with progress("dialogs", total) as update:
            for found in results:
                yield {"id": found.id, **(asdict(found.result) if found.result else {"error": found.error})}
                self.add(found.error)
                update(self.done, f"{self.errors:,} failed" if self.errors else "")

    def failures(self, file: Path | None) -> str:
        failed = f"{counted(self.errors, 'dialog')} of {self.done:,} failed"
        return f"{failed}{f', and {file} has each cause' if file else ''}; the first is at {self.first_error}"


def write_results(
    run: LogRun,
    total: int,
    model: Path,
    options: Any,
    results_from: Callable[[int], Iterable[LogResult[Any]]],
    derive: Callable[[Path], None] | None = None,
) -> dict[str, int]:
    """Write the results of the log's `total` dialogs, and return the counts.

    `options` is whatever decides the results, besides the log, the model and our code. A stopped run goes on
    only if all four are unchanged. `derive` makes other outputs from the log and the file of results.
    """
    target, digest = run.out.path, file_digest(run.log)
    own_code = own_code_digest(read_any_info(model).settings.system, code_root())
    job = value_digest(digest, str(run.log.resolve()), folder_digest(model), own_code, code_digest(), options)
    lock = cache_folder() / "locks" / value_digest(str(target.resolve()))
    with exclusive(lock, f"another run is writing {target}"):
        lines, tally = _write_lines(run, job, total, results_from)
        if tally.errors > MAX_FAILED_SHARE * total:
            lines.remember()
            run.marker.unlink()
            raise InputError(tally.failures(lines.path))
        if file_digest(run.log) != digest:
            changed = f"{run.log} changed during the run, and its first {counted(tally.done, 'dialog')}"
            if derive:
                raise InputError(f"{changed} went to {lines.path}; for --rewritten or --page, run on a copy")
            warn(f"{changed} went to {target}")
        elif derive:
            derive(lines.path)
        if lines != run.out:
            with run.out.writing():
                keep_rights(target, lines.path)
                lines.path.replace(target)
        else:
            lines.remember()
        run.marker.unlink()
    if tally.errors:
        warn(tally.failures(target))
    return {"dialogs": total, "errors": tally.errors}


def _write_lines(
    run: LogRun, job: str, total: int, results_from: Callable[[int], Iterable[LogResult[Any]]]
) -> tuple[Output, Tally]:
    lines, stopped_job = run.place_for_lines()
    tally = _kept_lines(lines.path) if stopped_job == job else Tally()
    if stopped_job == job:
        say(f"{lines.path} already has {tally.done:,} of {counted(total, 'dialog')}; going on from there")
    elif stopped_job:
        say(f"the unfinished {lines.path} is from another log, model, options or release; starting again")
    results = islice(results_from(tally.done), total - tally.done)
    first = list(islice(results, 1))  # nothing is written until the workers have shown that they work
    if stopped_job != job:
        # Emptied first, so that the new marker never vouches for the old lines.
        with replace(lines, overwrite=True).writing(), whole_file(lines.path) as empty:
            empty.touch()
        write_json(run.marker, {"format": _MARKER_FORMAT, "job": job, "draft": lines != run.out})
    with lines.path.open("a", encoding="utf-8", buffering=1) as out:
        for line in tally.lines(chain(first, results), total):
            out.write(json.dumps(line) + "\n")
    return lines, tally


def _begins_with_a_result(path: Path) -> bool:
    """A marker may have outlived its lines, and the user may have put another file in their place."""
    with path.open("rb") as stream:
        return _result_in(stream.readline()) is not None


def _kept_lines(path: Path) -> Tally:
    """Cut off a half-written last line, and count the others."""
    tally, size = Tally(), 0
    with path.open("r+b") as stream:
        for line in stream:
            if (result := _result_in(line)) is None:
                break
            tally.add(result.get("error"))
            size += len(line)
        stream.truncate(size)
    return tally


def _result_in(line: bytes) -> dict[str, Any] | None:
    try:
        found = json.loads(line)
    except ValueError:
        return None
    is_whole = line.endswith(b"\n") and isinstance(found, dict)
    return found if is_whole and any(keys <= found.keys() for keys in _RESULT_KEYS) else None
