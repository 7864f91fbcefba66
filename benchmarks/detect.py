"""The detect stage's pool of actors against a bare loop over the same detector and pictures.

The loop gets decoded pictures and every processor, stores nothing, and has the faster of two batch sizes.
The pool reads, decodes and stores; its steady rate counts from when each actor has finished one shard.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from viscoref import ViscorefError
from viscoref.core.pictures import decode_picture
from viscoref.core.settings import DetectSettings
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.picture_files import PictureFile
from viscoref.corpora.tables import shards
from viscoref.demo.pictures import draw, random_scene
from viscoref.models.precision import best_device
from viscoref.models.vision.load import fetch_detector, load_detector
from viscoref.pipelines.data.detect import SHARD_PICTURES, detect_all
from viscoref.pipelines.runtime.cluster import plan_workers, ray_cluster
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.storage import Storage
from viscoref.workspace.creating import create_workspace

BATCH_SIZES = (1, 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="a folder with pictures; by default they are generated")
    parser.add_argument("--profile", default="cpu", help="whose detector to use")
    parser.add_argument("--shards", type=int, default=3, help="for each actor; at least 2")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="viscoref-detect-") as name:
        folder = Path(name)
        settings = create_workspace(folder / "workspace", arguments.profile, None).settings.detect
        fetch_detector(settings)
        with ray_cluster():
            actors = plan_workers(at_most=sys.maxsize).count
            files = pictures(arguments.data, folder, actors * max(arguments.shards, 2) * SHARD_PICTURES)
            finished, uploads = FinishedShards(Storage.at(folder / "done")), Storage.at(folder / "zips")
            if rejected := detect_all(settings, files, folder, folder / "regions", finished, uploads):
                sys.exit(f"error: {rejected[0].reason}")
        stored = [path.stat() for path in shards(folder / "regions")]
        ends = sorted(one.st_mtime for one in stored)
        pool = SHARD_PICTURES * (len(ends) - actors) / (ends[-1] - ends[actors - 1])
        bare = bare_rates(settings, files[:: len(files) // SHARD_PICTURES], folder)
    figures = {
        "device": best_device().type,
        "actors": actors,
        "pictures": len(files),
        "pool_pictures_per_second": pool,
        "bare_pictures_per_second": bare,
        "ratio": pool / max(bare.values()),
        "kb_per_picture": sum(one.st_size for one in stored) / len(files) / 1000,
    }
    print(json.dumps(figures))


def pictures(data: Path | None, scratch: Path, count: int) -> list[PictureFile]:
    if data is None:
        data, random = scratch / "pictures", Random(0)
        data.mkdir()
        for number in range(count):
            draw(random_scene(number, random), random).save(data / f"{number}.jpg")
    catalog = Catalog()
    catalog.add_folder(data.absolute())
    if len(files := [one.with_digest() for one in catalog.pictures()]) < count:
        sys.exit(f"error: {data} has {len(files)} pictures, and {count} are needed")
    return files[:count]


def bare_rates(settings: DetectSettings, files: list[PictureFile], base: Path) -> dict[int, float]:
    detector, rates = load_detector(settings, best_device()), {}
    decoded = [decode_picture(file.read(base), file.place) for file in files]
    for size in BATCH_SIZES:
        detector.pictures_per_pass = size
        detector.detect(decoded[:size])
        started = time.perf_counter()
        detector.detect(decoded)
        rates[size] = len(decoded) / (time.perf_counter() - started)
    return rates


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
