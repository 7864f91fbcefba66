"""Turning pictures into shards of regions, on Ray's actors."""

import json
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import value_digest
from viscoref.core.pictures import decode_picture
from viscoref.core.progress import counted, say, warn
from viscoref.core.rejects import Rejection
from viscoref.core.resources import cluster_address
from viscoref.core.settings import DetectSettings
from viscoref.corpora.picture_files import PictureFile
from viscoref.corpora.tables import shards
from viscoref.pipelines.data.picture_routes import (
    Route,
    Router,
    at_the_same_path,
    from_storage,
    from_the_driver,
)
from viscoref.pipelines.data.region_store import REGIONS, shard_bytes
from viscoref.pipelines.runtime.actors import actors
from viscoref.pipelines.runtime.addresses import Address, addresses_in, with_local_paths
from viscoref.pipelines.runtime.cluster import has_gpu
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import run_step
from viscoref.pipelines.runtime.storage import TRANSFERS_AT_ONCE, Storage, shared_storage

if TYPE_CHECKING:
    from viscoref.models.vision.detector import Prepared
    from viscoref.models.vision.load import Detector

SHARD_PICTURES = 32
_DECODING_THREADS = 4

Files = Sequence[PictureFile]


@dataclass
class Detect:
    settings: DetectSettings
    model_files: Mapping[str, Address]

    def __call__(self, shard: tuple[Files, list[Route]], output: Path) -> Counter[str]:
        """It counts each rejected [place, reason]."""
        files, routes = shard
        kept, rejected = list[PictureFile](), Counter[str]()
        detector = self._detector

        def prepare(file: PictureFile, content: Future[bytes]) -> "Prepared | RecordError":
            try:
                return detector.prepare(decode_picture(content.result(), file.place))
            except RecordError as error:
                return error

        def good(results: Iterator["Prepared | RecordError"]) -> Iterator["Prepared"]:
            for file, result in zip(files, results, strict=True):
                if isinstance(result, RecordError):
                    rejected[json.dumps([file.place, str(result)])] += 1
                else:
                    kept.append(file)
                    yield result

        # The device works on one batch while these threads fetch and decode the next.
        with (
            ThreadPoolExecutor(TRANSFERS_AT_ONCE) as fetching,
            ThreadPoolExecutor(_DECODING_THREADS if has_gpu() else 1) as decoding,
        ):
            contents = [fetching.submit(route) for route in routes]
            regions = detector.detect_prepared(good(decoding.map(prepare, files, contents)))
        if found := {file.picture: one for file, one in zip(kept, regions, strict=True)}:
            (output / _shard_name(kept)).write_bytes(shard_bytes(found, self.settings))
        return rejected

    @cached_property
    def _detector(self) -> "Detector":
        from viscoref.models.precision import best_device
        from viscoref.models.vision.load import load_detector

        return load_detector(with_local_paths(self.settings, self.model_files), best_device())


def detect_all(
    settings: DetectSettings,
    files: Files,
    base: Path,
    folder: Path,
    finished: FinishedShards,
    uploads: Storage,
) -> list[Rejection]:
    """Fill `folder` with shards of exactly these pictures, and return the rejected pictures.

    Shards that are already in `folder` or `finished` are reused, even if other pictures have come or gone.
    """
    finished.gather(finished.entries(), folder)
    waiting = _keep_matching(folder, files)
    if len(waiting) < len(files):
        earlier = counted(len(files) - len(waiting), "picture was", "pictures were")
        say(f"{earlier} detected before; {counted(len(waiting), 'is', 'are')} left")
    if not waiting:
        return []
    routers = _routers(waiting, base.absolute(), uploads)
    with actors() as executor:
        step = Detect(settings, addresses_in(settings, executor.share))
        for router in routers:
            attempt = uuid.uuid4().hex[:8]  # new names, so that a picture that was rejected is read again
            starts = range(0, len(waiting), SHARD_PICTURES)
            groups = {f"{attempt}-{start:07}": waiting[start : start + SHARD_PICTURES] for start in starts}
            rejected = run_step(step, groups, finished, executor, folder, partial(_with_routes, router))
            reasons = dict(sorted(map(json.loads, rejected)))
            waiting = [file for file in waiting if file.place in reasons]
    return [Rejection(place, reason) for place, reason in reasons.items()]


def _routers(files: Files, base: Path, uploads: Storage) -> list[Router]:
    """Each is tried on the pictures that the one before it rejected."""
    if not cluster_address():
        return [partial(at_the_same_path, base)]
    if shared_storage():
        return [from_storage(files, base, uploads)]
    # Nodes that mount the workspace may still lack its data folder.
    return [partial(at_the_same_path, base), partial(from_the_driver, base)]


def _with_routes(router: Router, files: Files) -> tuple[Files, list[Route]]:
    return files, list(map(router, files))


def _shard_name(files: Files) -> str:
    return f"{value_digest([(file.picture, file.digest) for file in files])[:16]}.parquet"


def _keep_matching(folder: Path, files: Files) -> Files:
    """Remove the shards that can't be reused, and return the files that still need detection.

    A shard can't be reused if it is damaged, or if one of its pictures has changed, is gone or is in another
    shard.
    """
    waiting = {file.picture: file for file in files}
    for path in shards(folder):
        try:
            pictures = REGIONS.read_arrow(path, ["picture"])[0].to_pylist()
        except InputError:
            warn(f"the shard {path.name} is damaged; its pictures are detected again")
            pictures = []
        if path.name == _shard_name([waiting[name] for name in pictures if name in waiting]):
            for name in pictures:
                del waiting[name]
        else:
            path.unlink()
    return list(waiting.values())
