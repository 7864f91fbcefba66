"""How many VisPro test dialogs a second a resolver and CoreNLP's neural system each resolve.

Both start from the file's tokens, end with a prediction, use every processor, and are loaded and warmed up
first. Speed depends on the weights only through the number of mentions that are found.
"""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from inputs import vispro_file

from viscoref import ViscorefError
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.records import CorefDialog
from viscoref.english.corenlp.jars import require_corenlp
from viscoref.models.coref.baselines.corenlp import predict_with_corenlp, start_server
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.interface import Predictor
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.tracking.locate import model_folder

WARM_UP = 10  # dialogs; Java compiles as it goes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds VisPro's test file")
    parser.add_argument("--model", help="a folder or an MLflow URI; by default the workspace's")
    parser.add_argument("--dialogs", type=int, default=100)
    parser.add_argument("--without-corenlp", action="store_true")
    arguments = parser.parse_args()
    if not arguments.without_corenlp:
        require_corenlp()

    every = vispro_file(arguments.data, "test")
    dialogs, warm_up = every[: arguments.dialogs], every[-WARM_UP:]
    model = load_resolver(model_folder("coref", arguments.model))
    ours = rate(partial(predict, model), "caption", dialogs, warm_up)
    figures = {
        "device": model.device.type,
        "threads": torch.get_num_threads(),
        "dialogs": len(dialogs),
        "dialogs_per_second": ours,
        "pool_dialogs_per_second": rate(partial(predict, model), "pool", dialogs, warm_up),
    }
    if not arguments.without_corenlp:
        with start_server("corenlp_neural") as server:
            theirs = rate(partial(predict_with_corenlp, server, negatives=[]), "caption", dialogs, warm_up)
        figures |= {"corenlp_dialogs_per_second": theirs, "speedup_vs_corenlp": ours / theirs}
    print(json.dumps(figures))


def rate(
    resolve: Predictor,
    protocol: CorefProtocol,
    dialogs: Sequence[CorefDialog],
    warm_up: Sequence[CorefDialog],
) -> float:
    resolve(warm_up, protocol)
    started = time.perf_counter()
    resolve(dialogs, protocol)
    return len(dialogs) / (time.perf_counter() - started)


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
