"""A pool of Ray actors, each holding the detector once, that turns pictures into shards of regions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util import ActorPool

from viscoref._errors import RecordError, ResourceError, ViscorefError
from viscoref._files import read_json, write_json
from viscoref._formats.catalog import PictureFile
from viscoref._formats.pictures import decode_picture
from viscoref._formats.records import Rejection
from viscoref._progress import progress
from viscoref._settings import DetectSettings
from viscoref.pipelines.cluster import Origin, plan_workers, ray_cluster
from viscoref.pipelines.region_store import write_shard

if TYPE_CHECKING:
    from viscoref.models.detection.load import Detector

SHARD_PICTURES = 32
_RESTARTS = 2


class ShardDetector:
    """What each actor is. It works without Ray too."""

    def __init__(self, settings: DetectSettings, base: Path, output: Path, scratch: Path) -> None:
        self._settings, self._base, self._output, self._scratch = settings, base, output, scratch
        self._origin = Origin()
        self._detector: Detector | None = None

    def is_done(self, number: int) -> bool:
        return self._shard(number).exists()

    def rejections(self, number: int) -> list[Rejection]:
        return [Rejection(**found) for found in read_json(self._rejects(number))]

    def detect(self, number: int, files: Sequence[PictureFile]) -> int:
        detector, pictures, rejections = self._load(), {}, []
        for file in files:
            try:
                pictures[file.picture] = decode_picture(file.read(self._base), file.place)
            except RecordError as error:
                rejections.append(vars(Rejection.of(file.place, error)))
        regions = detector.detect(list(pictures.values()))
        # The shard comes last, because it is what marks the work as done.
        write_json(self._rejects(number), rejections)
        write_shard(self._shard(number), dict(zip(pictures, regions, strict=True)), self._settings)
        return len(files)

    def _load(self) -> "Detector":
        if self._detector is None:
            import torch

            from viscoref.models.detection.load import load_detector

            self._origin.adopt()
            self._detector = load_detector(
                self._settings, torch.device("cuda" if torch.cuda.is_available() else "cpu")
            )
        return self._detector

    def _shard(self, number: int) -> Path:
        return self._output / "regions" / f"{number:05d}.parquet"

    def _rejects(self, number: int) -> Path:
        return self._scratch / f"rejects-{number:05d}.json"


class _Actor:
    def __init__(self, detector: ShardDetector) -> None:
        self._detector = detector

    def detect(self, number: int, files: Sequence[PictureFile]) -> int:
        return self._detector.detect(number, files)


def detect_all(detector: ShardDetector, files: Sequence[PictureFile]) -> list[Rejection]:
    """Make the shards that aren't there yet."""
    groups = [files[start : start + SHARD_PICTURES] for start in range(0, len(files), SHARD_PICTURES)]
    waiting = [(number, group) for number, group in enumerate(groups) if not detector.is_done(number)]
    if waiting:
        with ray_cluster():
            _run_pool(detector, waiting)
    return [rejection for number in range(len(groups)) for rejection in detector.rejections(number)]


def _run_pool(detector: ShardDetector, waiting: Sequence[tuple[int, Sequence[PictureFile]]]) -> None:
    workers = plan_workers(at_most=len(waiting))
    actor_class = ray.remote(
        num_cpus=workers.cpus,
        num_gpus=int(workers.use_gpu),
        max_restarts=_RESTARTS,
        max_task_retries=_RESTARTS,
    )(_Actor)
    actors: list[Any] = [actor_class.remote(detector) for _ in range(workers.count)]
    try:
        with progress("pictures", sum(len(group) for _, group in waiting)) as update:
            done = 0
            for count in ActorPool(actors).map_unordered(
                lambda actor, job: actor.detect.remote(*job), list(waiting)
            ):
                done += count
                update(done, "")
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
