"""A pool of Ray actors, each holding the detector once, that turns pictures into shards of regions.

Actors read the pictures themselves if they can, and are sent the others. The driver stores the shards.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import value_digest, whole_file
from viscoref.core.pictures import decode_picture
from viscoref.core.progress import counted, progress, say, warn
from viscoref.core.rejects import Rejection
from viscoref.core.resources import cluster_address
from viscoref.core.settings import DetectSettings
from viscoref.corpora.picture_files import PictureFile
from viscoref.corpora.tables import shards
from viscoref.pipelines.data.region_store import REGIONS, shard_bytes
from viscoref.pipelines.runtime.actor_pool import map_on_actors
from viscoref.pipelines.runtime.addresses import Address, addresses_in, with_local_paths
from viscoref.pipelines.runtime.cluster import for_ray_workers, has_gpu, plan_workers, ray_cluster
from viscoref.pipelines.runtime.storage import Storage, shared_storage, transfer_all

if TYPE_CHECKING:
    from viscoref.models.vision.detector import Prepared
    from viscoref.models.vision.load import Detector

SHARD_PICTURES = 32
_DECODING_THREADS = 4

Files = Sequence[PictureFile]
Content = bytes | RecordError
# The contents are None if the actor is to read the files.
Job = tuple[Files, list[Content] | None]


@dataclass(frozen=True)
class Detected:
    files: list[PictureFile]  # those in `shard`
    shard: bytes
    rejections: list[Rejection]


@dataclass(frozen=True)
class Unseen:
    files: Files  # of a shard that the actor can't read all of


class DetectorActor:
    def __init__(self, settings: DetectSettings, model_files: Mapping[str, Address], base: Path) -> None:
        self._settings, self._model_files, self._base = settings, model_files, base

    def work(self, job: Job) -> Detected | Unseen:
        files, contents = job
        if contents is None:
            if not all(os.access(self._base / file.path, os.R_OK) for file in files):
                return Unseen(files)
            contents = [_read(file, self._base) for file in files]
        detector, kept, rejections = self._detector, list[PictureFile](), list[Rejection]()

        def prepare(file: PictureFile, content: Content) -> "Prepared | RecordError":
            try:
                if isinstance(content, RecordError):
                    raise content
                return detector.prepare(decode_picture(content, file.place))
            except RecordError as error:
                return error

        def good(results: Iterator["Prepared | RecordError"]) -> Iterator["Prepared"]:
            for file, result in zip(files, results, strict=True):
                if isinstance(result, RecordError):
                    rejections.append(Rejection.of(file.place, result))
                else:
                    kept.append(file)
                    yield result

        # The device works on one batch while these threads decode the next.
        with ThreadPoolExecutor(_DECODING_THREADS if has_gpu() else 1) as threads:
            regions = detector.detect_prepared(good(threads.map(prepare, files, contents)))
        found = {file.picture: one for file, one in zip(kept, regions, strict=True)}
        return Detected(kept, shard_bytes(found, self._settings), rejections)

    @cached_property
    def _detector(self) -> "Detector":
        import torch

        from viscoref.models.vision.load import load_detector

        settings = with_local_paths(self._settings, self._model_files)
        return load_detector(settings, torch.device("cuda" if has_gpu() else "cpu"))


def detect_all(
    settings: DetectSettings, files: Files, base: Path, folder: Path, finished: Storage
) -> list[Rejection]:
    """Fill `folder` with shards of exactly these pictures, and return the rejected pictures.

    Shards that are already in `folder` or `finished` are reused.
    """
    transfer_all(lambda name: (finished / name).get(folder / name), finished.sizes())
    waiting = _keep_matching(folder, files)
    if len(waiting) < len(files):
        earlier = counted(len(files) - len(waiting), "picture was", "pictures were")
        say(f"{earlier} detected before; {counted(len(waiting), 'is', 'are')} left")
    if not waiting:
        return []
    rejections, done = [], 0
    with ray_cluster(), progress("pictures", len(waiting)) as update:
        for found in detect_on_actors(settings, waiting, base):
            if found.files:
                _store(found, folder, finished)
            rejections += found.rejections
            done += len(found.files) + len(found.rejections)
            update(done, "")
    return sorted(rejections, key=lambda rejection: rejection.place)


def detect_on_actors(settings: DetectSettings, files: Files, base: Path) -> Iterator[Detected]:
    groups = [files[start : start + SHARD_PICTURES] for start in range(0, len(files), SHARD_PICTURES)]
    arguments = (settings, addresses_in(settings, for_ray_workers), base.absolute())
    # Shared storage on a cluster means that its nodes don't have the driver's files.
    sends = bool(cluster_address() and shared_storage())
    while groups:
        workers, unseen = plan_workers(at_most=len(groups)), []
        for result in map_on_actors(DetectorActor, arguments, workers, groups, partial(_job, base, sends)):
            if isinstance(result, Unseen):
                unseen.append(result.files)
            else:
                yield result
        groups, sends = unseen, True


def _job(base: Path, sends: bool, files: Files) -> Job:
    return files, [_read(file, base) for file in files] if sends else None


def _read(file: PictureFile, base: Path) -> Content:
    try:
        return file.read(base)
    except RecordError as error:
        return error


def _store(found: Detected, folder: Path, finished: Storage) -> None:
    name = _shard_name(found.files)
    (finished / name).write(found.shard)
    if finished.folder:
        (finished / name).get(folder / name)  # a link, so that the disk holds it once
    else:
        with whole_file(folder / name) as draft:
            draft.write_bytes(found.shard)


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
