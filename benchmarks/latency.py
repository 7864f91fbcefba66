"""How long `answer` takes with the model loaded, detection apart, and `viscoref --help`.

Run it in a workspace, or name the model. The dialogs are VisDial val's, each with its last round's options.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from inputs import val_file

from viscoref import Dialog, Ranker, ViscorefError

WARM_UP_CALLS = 3
HELP_CALLS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds VisDial's val file")
    parser.add_argument("--dialog-model", help="a folder or an MLflow URI")
    parser.add_argument("--dialogs", type=int, default=100)
    arguments = parser.parse_args()

    dialogs = read_dialogs(arguments.data)[: arguments.dialogs]
    ranker = Ranker(arguments.dialog_model)
    warnings.filterwarnings("ignore", "this model always had a picture")
    without_options = [Dialog(dialog.turns, caption=dialog.caption) for dialog in dialogs]
    ask_for_help = partial(
        subprocess.run, [sys.executable, "-m", "viscoref", "--help"], check=True, capture_output=True
    )
    figures = {
        "dialogs": len(dialogs),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "answer_100_options_ms": timed([partial(ranker.answer, dialog) for dialog in dialogs]),
        "answer_retrieved_ms": timed([partial(ranker.answer, dialog) for dialog in without_options]),
        "help_ms": timed([ask_for_help] * HELP_CALLS),
    }
    print(json.dumps(figures))


def read_dialogs(folder: Path) -> list[Dialog]:
    file = val_file(folder)
    dialogs, texts = file.evaluation_dialogs(), file.used_strings()
    return [
        Dialog(
            [f"{'QA'[number % 2]}: {text}" for number, text in enumerate(dialog.turns)],
            caption=dialog.caption,
            options=[texts[option] for option in dialog.rounds[-1].options],
        )
        for dialog in dialogs
        if dialog.rounds[-1].options
    ]


def timed(calls: Sequence[Callable[[], object]]) -> dict[str, float]:
    for call in calls[:WARM_UP_CALLS]:
        call()
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return {"median": round(statistics.median(times), 1), "p95": round(float(np.percentile(times, 95)), 1)}


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
