"""The pointer on a CPU, through ONNX Runtime. A model is exported once, and after that needs no torch."""

import os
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

Item = TypeVar("Item")
Result = TypeVar("Result")


class ExportedPointer:
    def __init__(self, graph: Path | bytes) -> None:
        self._graph, self._threads = graph, usable_threads()
        session = _session(graph, min(self._threads, _MAX_THREADS_FOR_A_WINDOW))
        maker = WindowMaker.from_stored(session.get_modelmeta().custom_metadata_map)
        self.pointer = Pointer(maker, partial(_scores, session))

    def map(self, work: Callable[[Pointer, Item], Result], items: Sequence[Item]) -> list[Result]:
        """Many dialogs get a core each, which wastes less than sharing out each window's work."""
        if self._threads == 1 or len(items) < 4 * self._threads:
            return [work(self.pointer, one) for one in items]
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(partial(work, self._on_one_core), items))

    @cached_property
    def _on_one_core(self) -> Pointer:
        if isinstance(self._graph, Path) and not self._graph.exists():  # the cache has been cleared since
            return self.pointer
        return self.pointer._replace(score=partial(_scores, _session(self._graph, 1)))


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


def _scores(session: Any, window: Window) -> list[Logits]:
    inputs = {"subwords": window.ids, "pronouns": [*window.pronouns.values()]}
    return list(session.run(None, {name: np.array(one, np.int64) for name, one in inputs.items()}))
