"""A pool of Ray actors, each holding the detector once, that turns pictures into shards of regions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util import ActorPool

from viscoref._errors import RecordError, ResourceError, ViscorefError
from viscoref._files import value_digest
from viscoref._formats.catalog import PictureFile
from viscoref._formats.pictures import decode_picture
from viscoref._formats.records import Rejection
from viscoref._formats.tables import shards
from viscoref._progress import progress
from viscoref._settings import DetectSettings
from viscoref.pipelines.cluster import Origin, plan_workers, ray_cluster
from viscoref.pipelines.region_store import REGIONS, write_shard

if TYPE_CHECKING:
    from viscoref.models.detection.load import Detector

SHARD_PICTURES = 32
_RESTARTS = 2


Files = Sequence[PictureFile]


class ShardDetector:
    """What each actor holds. It knows nothing of Ray."""

    def __init__(self, settings: DetectSettings, base: Path, output: Path) -> None:
        self._settings, self._base, self.folder = settings, base, output / "regions"
        self._origin = Origin()
        self._detector: Detector | None = None

    def shard(self, files: Files) -> Path:
        return self.folder / f"{value_digest([(file.picture, file.digest) for file in files])[:16]}.parquet"

    def is_done(self, files: Files) -> bool:
        """Not if a picture was rejected: it may only have been out of reach."""
        return self.shard(files).exists() and REGIONS.open(self.shard(files)).metadata.num_rows == len(files)

    def detect(self, files: Files) -> tuple[int, list[Rejection]]:
        detector, pictures, rejections = self._load(), {}, []
        for file in files:
            try:
                pictures[file.picture] = decode_picture(file.read(self._base), file.place)
            except RecordError as error:
                rejections.append(Rejection.of(file.place, error))
        regions = detector.detect(list(pictures.values()))
        write_shard(self.shard(files), dict(zip(pictures, regions, strict=True)), self._settings)
        return len(files), rejections

    def _load(self) -> "Detector":
        if self._detector is None:
            import torch

            from viscoref.models.detection.load import load_detector

            self._origin.adopt()
            self._detector = load_detector(
                self._settings, torch.device("cuda" if torch.cuda.is_available() else "cpu")
            )
        return self._detector


class _Actor:
    def __init__(self, detector: ShardDetector) -> None:
        self._detector = detector

    def detect(self, files: Files) -> tuple[int, list[Rejection]]:
        return self._detector.detect(files)


def detect_all(detector: ShardDetector, files: Files) -> list[Rejection]:
    """Make the shards that aren't there yet, and remove any that were made of other pictures."""
    groups = [files[start : start + SHARD_PICTURES] for start in range(0, len(files), SHARD_PICTURES)]
    for stale in set(shards(detector.folder)) - set(map(detector.shard, groups)):
        stale.unlink()
    waiting = [group for group in groups if not detector.is_done(group)]
    if not waiting:
        return []
    with ray_cluster():
        return sorted(_run_pool(detector, waiting), key=lambda rejection: rejection.place)


def _run_pool(detector: ShardDetector, waiting: Sequence[Files]) -> Iterator[Rejection]:
    workers = plan_workers(at_most=len(waiting))
    actor_class = ray.remote(
        num_cpus=workers.cpus,
        num_gpus=int(workers.use_gpu),
        max_restarts=_RESTARTS,
        max_task_retries=_RESTARTS,
    )(_Actor)
    actors: list[Any] = [actor_class.remote(detector) for _ in range(workers.count)]
    try:
        results = ActorPool(actors).map_unordered(
            lambda actor, files: actor.detect.remote(files), list(waiting)
        )
        with progress("pictures", sum(map(len, waiting))) as update:
            done = 0
            for count, rejections in results:
                done += count
                update(done, "")
                yield from rejections
    except RayTaskError as error:
        if isinstance(error.cause, ViscorefError | OSError):
            raise error.cause from None
        raise
    except RayError as error:
        raise ResourceError(
            f"a detector kept dying ({type(error).__name__}), which is most often for lack of memory; lower "
            "VISCOREF_WORKERS and run again, which keeps the finished shards"
        ) from error
    finally:
        for actor in actors:
            ray.kill(actor)
