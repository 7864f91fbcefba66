"""The pointer on a CPU, through ONNX Runtime. A model is exported once, and after that needs no torch."""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock

from viscoref.core.errors import explain
from viscoref.core.files import cache_folder, folder_digest, value_digest, whole_file
from viscoref.core.resources import usable_threads
from viscoref.core.telemetry import switch_off_onnx_telemetry
from viscoref.core.version import __version__
from viscoref.models.coref.pointer.choosing import Logits, Pointer
from viscoref.models.coref.pointer.windows import Window, WindowMaker

# Raise this with any change to what the graph computes or holds.
_FORMAT = 2
_KEPT_EXPORTS = 8
# One window is too little work for more.
_MAX_THREADS_FOR_A_WINDOW = 8
# The others may only be between two windows.
_WINDOWS_AFTER_A_CROWD = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


class ExportedPointer:
    """A lone caller's window gets all the cores. Callers side by side get one each, which wastes less."""

    def __init__(self, graph: Path | bytes) -> None:
        self._graph, self._threads = graph, usable_threads()
        self._on_all_cores = _session(graph, min(self._threads, _MAX_THREADS_FOR_A_WINDOW))
        self._scoring: set[int] = set()  # threads
        self._since_crowded = _WINDOWS_AFTER_A_CROWD
        maker = WindowMaker.from_stored(self._on_all_cores.get_modelmeta().custom_metadata_map)
        self.pointer = Pointer(maker, self._scores)

    def map(self, work: Callable[[Pointer, Item], Result], items: Sequence[Item]) -> list[Result]:
        if self._threads == 1 or len(items) < 4 * self._threads:
            return [work(self.pointer, one) for one in items]
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(partial(work, self.pointer), items))

    def _scores(self, window: Window) -> list[Logits]:
        inputs = {"subwords": window.ids, "pronouns": [*window.pronouns.values()]}
        self._scoring.add(threading.get_ident())
        try:
            is_crowded = len(self._scoring) > max(self._threads // 4, 1)
            self._since_crowded = 0 if is_crowded else self._since_crowded + 1
            is_alone = self._since_crowded >= _WINDOWS_AFTER_A_CROWD
            session = self._on_all_cores if is_alone else self._on_one_core
            return list(session.run(None, {name: np.array(one, np.int64) for name, one in inputs.items()}))
        finally:
            self._scoring.remove(threading.get_ident())

    @cached_property
    def _on_one_core(self) -> Any:
        is_gone = isinstance(self._graph, Path) and not self._graph.exists()  # the cache has been cleared
        return self._on_all_cores if is_gone or self._threads == 1 else _session(self._graph, 1)


def exported_pointer(folder: Path, export: Callable[[], bytes | None]) -> ExportedPointer | None:
    """From the user's cache, which `export` fills if it can. A folder has its encoder's weights or digest."""
    path = cache_folder() / "onnx" / f"{value_digest(folder_digest(folder), __version__, _FORMAT)}.onnx"
    if found := _cached(path):
        return found
    with ExitStack() as stack:
        with suppress(OSError):  # writing will fail too, and say why
            # An export takes gigabytes of memory, so workers that start together take turns.
            stack.enter_context(FileLock(path.with_name("lock")))
        if found := _cached(path):
            return found
        if (graph := export()) is None:
            return None
        try:
            _store(graph, path)
        except OSError as error:
            warnings.warn(f"each start will be slow, for the cache fails: {explain(error)}", stacklevel=2)
            return ExportedPointer(graph)
        return ExportedPointer(path)


def _cached(path: Path) -> ExportedPointer | None:
    with suppress(OSError):
        os.utime(path)  # `_store` keeps those that were used last
    # A file that is missing or damaged is made again. ONNX Runtime's errors have no base class of their own.
    with suppress(Exception):
        return ExportedPointer(path)
    return None


def _store(graph: bytes, path: Path) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(graph)
    by_age = sorted(path.parent.glob("*.onnx"), key=os.path.getmtime, reverse=True)
    for unwanted in (*by_age[_KEPT_EXPORTS:], *path.parent.glob(".*.partial")):
        with suppress(OSError):
            unwanted.unlink()


def _session(graph: Path | bytes, threads: int) -> Any:
    switch_off_onnx_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
