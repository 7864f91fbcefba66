"""The time and memory of the costliest inputs that the limits let in, or that must be refused quickly.

Each input gets a new process, which first loads the resolver. Memory is that process's peak, less what it
held with the model loaded.
"""

import argparse
import gzip
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import psutil

from viscoref import Dialog, Resolver, ViscorefError
from viscoref.core.rejects import all_or_error
from viscoref.corpora.own_dialogs import open_dialogs
from viscoref.corpora.vispro import MAX_WORDS, read_whole_vispro
from viscoref.dialogs.dialog import MAX_CHARACTERS
from viscoref.models.coref.decoding import predict
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.resolving.passages import MAX_PRONOUNS

RSS_UNIT = 1 if sys.platform == "darwin" else 1024
QUESTIONS = b'{"data": {"answers": ["b"], "dialogs": [], "questions": %s}}'
DENSE_TURN = "is he with her and his dog or are they on it ?"
# Five pronouns in 125 characters reach both limits at once.
LONG_TURN = (
    "Is he walking with her and his big dog along the wide street, "
    "or are they resting on it beside a red bus near the old park?"
)


def read(name: str, content: bytes, _: Resolver, folder: Path) -> None:
    (folder / name).write_bytes(content)
    list(all_or_error(open_dialogs(folder / name).records(), folder / name))


def resolve(turn: str, count: int, resolver: Resolver, _: Path) -> None:
    resolver.resolve(Dialog([turn] * count))


def predict_vispro(turn: str, resolver: Resolver, folder: Path) -> None:
    words = turn.lower().split()
    sentences = list(islice(cycle([words]), MAX_WORDS // len(words)))
    speakers = ["caption", *islice(cycle(["question", "answer"]), len(sentences) - 1)]
    record = {"doc_key": "dl:train:1", "image_file": "street.jpg", "sentences": sentences}
    record["speakers"] = [[speaker] * len(words) for speaker in speakers]
    (folder / "vispro.jsonlines").write_text(json.dumps(record | {"correct_caption_NPs": [[0, 1]]}))
    predict(resolver._model.reader, read_whole_vispro(folder / "vispro.jsonlines", labelled=False), "caption")


def cases() -> dict[str, Callable[[Resolver, Path], None]]:
    return {
        "nested_visdial": partial(read, "visdial.json", QUESTIONS % (b"[" * 20_000 + b"]" * 20_000)),
        "nested_line": partial(read, "dialogs.jsonl", b'{"turns": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"),
        "gzipped_string": partial(
            read, "visdial.json.gz", gzip.compress(QUESTIONS % (b'["' + b"a" * (32 << 20) + b'"]'))
        ),
        "too_many_pronouns": partial(resolve, DENSE_TURN * 2, MAX_CHARACTERS // len(DENSE_TURN * 2)),
        "dense_dialog": partial(resolve, DENSE_TURN, MAX_PRONOUNS // 5),
        "long_dialog": partial(resolve, LONG_TURN, MAX_PRONOUNS // 5),
        "long_vispro": partial(predict_vispro, LONG_TURN),
        "dense_vispro": partial(predict_vispro, DENSE_TURN),
    }


def measure(model: Path, case: Callable[[Resolver, Path], None]) -> dict[str, Any]:
    resolver, refusal = Resolver(model), None
    resolver.resolve(Dialog(["Is it red?"], caption="A bus."))
    held, started = psutil.Process().memory_info().rss, time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="viscoref-limits-") as folder:
        try:
            case(resolver, Path(folder))
        except ViscorefError as error:
            refusal = str(error)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT
    return {"seconds": time.perf_counter() - started, "gb": (peak - held) / 1e9, "refusal": refusal}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a folder, an MLflow URI or a hub id; by default the workspace's")
    try:
        measure_case, inputs = partial(measure, model_folder("coref", parser.parse_args().model)), cases()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        print(json.dumps(dict(zip(inputs, processes.map(measure_case, inputs.values()), strict=True))))
