"""How fast one process makes the full profile's ranker batches from Parquet, against the first release.

Both read the same made-up dialogs and random regions, and start with nothing tokenised. With the defaults a
dialog brings about as many new strings as it does, on average, to one of the three loaders of a full run.
The release's code comes from git history. Only the encoder's tokenizer bears on the time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import checkout  # noqa: F401
import numpy as np
import pyarrow.parquet as pq
from full_size import write_full_size
from generated import random_regions
from profiles import profile_settings

from tests.release.installing import install_release
from viscoref.core.manifest import write_manifest
from viscoref.core.model_info import DialogInfo, write_info
from viscoref.core.settings import DetectSettings
from viscoref.corpora.records import string_id
from viscoref.corpora.tables import ANALYSES, DIALOGS
from viscoref.corpora.visdial import VisDialFile
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.pipelines.data.option_pool import write_answer_counts
from viscoref.pipelines.data.region_store import INDEX, REGIONS, shard_bytes

FEATURE_WIDTH, VIEW_WIDTH = 2048, 768
PICTURES_IN_SHARD = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="has BERT's pieces"
    )
    parser.add_argument("--share", type=float, default=0.01, help="of VisDial's size")
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="viscoref-loader-") as name:
        folder = Path(name)
        if not install_release(folder / "site"):
            sys.exit("error: the first release is not in git history; use a full clone")
        write_inputs(folder, arguments.encoder, arguments.share)
        release, today = (measure(folder, code, arguments.steps) for code in ("release", "today"))
    figures = {
        "steps": arguments.steps,
        "same_batches": release.pop("digest") == today.pop("digest"),
        "release": release,
        "today": today,
        "speedup": release["seconds"] / today["seconds"],
        "speedup_in_cpu_time": release["cpu_seconds"] / today["cpu_seconds"],
    }
    print(json.dumps(figures))


def write_inputs(folder: Path, encoder: str, share: float) -> None:
    """The outputs of the stages before training, as far as the loader reads them."""
    write_full_size(folder / "data", share)
    file = VisDialFile(folder / "data" / "visdial_1.0_train.json")
    dialogs = file.evaluation_dialogs()
    DIALOGS.write_shards(folder / "options" / "train", "dialogs", dialogs)
    answers = Counter(string_id(answer) for dialog in dialogs for answer in dialog.turns[1::2])
    write_answer_counts(folder / "options", answers)
    texts = file.used_strings()
    analyses = zip(texts.items(), LexiconAnalyser().analyse(list(texts.values())), strict=True)
    rows = ({"id": number, "text": text, **vars(analysis)} for (number, text), analysis in analyses)
    # In the release's version of the format, which both can read.
    replace(ANALYSES, version=1).write(folder / "analyse" / "strings.parquet", rows)

    full = profile_settings("full")
    write_regions(folder, [dialog.picture for dialog in dialogs], full.detect)
    # The release hides no pictures, and both sides must do the same work.
    settings = full.train_dialog.model_copy(update={"encoder": encoder, "layers": 1, "picture_dropout": 0.0})
    common = {"synthetic": True, "detect": full.detect, "analyse": full.analyse}
    write_info(folder, DialogInfo(**common, settings=settings, feature_width=FEATURE_WIDTH))


def write_regions(folder: Path, pictures: list[str], settings: DetectSettings) -> None:
    """At full size nearly every picture is in a shard that isn't open, so each gets its own link to one."""
    rng, shard = np.random.default_rng(0), folder / "today.parquet"
    regions = {str(row): random_regions(rng, FEATURE_WIDTH, VIEW_WIDTH) for row in range(PICTURES_IN_SHARD)}
    shard.write_bytes(shard_bytes(regions, settings))
    # The release's format lacks the picture encoder's view.
    table = pq.read_table(shard).drop_columns("view")
    table = table.replace_schema_metadata(replace(REGIONS, version=1).schema.metadata)
    plain = {"use_dictionary": False, "write_statistics": False}
    pq.write_table(table, folder / "release.parquet", compression="zstd", row_group_size=1, **plain)
    index = [
        {"picture": picture, "labels": [], "shard": f"{number}.parquet", "row": number % PICTURES_IN_SHARD}
        for number, picture in enumerate(pictures)
    ]
    for code in ("release", "today"):
        output = folder / f"detect-{code}"
        INDEX.write(output / "index.parquet", index)
        write_manifest(output, True, {"detector": settings.model_dump(exclude={"picture_encoder"})})
        (output / "regions").mkdir()
        for entry in index:
            (output / "regions" / entry["shard"]).hardlink_to(folder / f"{code}.parquet")


def measure(folder: Path, code: str, steps: int) -> Any:
    script = Path(__file__).with_name("loader_process.py")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    if code == "release":
        environment["PYTHONPATH"] = str(folder / "site")
    command = [sys.executable, "-P", script, folder, folder / f"detect-{code}", str(steps)]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    main()
