"""Each analyse back end's speed on VisPro's sentences, and its agreement with their candidate phrases.

Agreement is over exact spans, before each dialog's last pronoun, since no later candidate is listed.
"""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from inputs import vispro_file

from viscoref import ViscorefError
from viscoref.core.settings import AnalyseSettings
from viscoref.corpora.records import CorefDialog
from viscoref.english.analysis import Analyser
from viscoref.english.backends import fetch_analyser, load_analyser
from viscoref.models.coref.targets import vispro_labels
from viscoref.pipelines.data.coref_data import phrases_in_words

WARM_UP = 500  # sentences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds VisPro's files")
    parser.add_argument(
        "--backends", nargs="+", default=["lexicon"], choices=["lexicon", "corenlp", "stanza"]
    )
    arguments = parser.parse_args()
    dialogs, figures = vispro_file(arguments.data, "test"), {}
    for backend in arguments.backends:
        settings = AnalyseSettings(backend=backend, stanza_folder=None)
        fetch_analyser(settings)
        analyser = load_analyser(settings)
        analyser.analyse(texts_of(vispro_file(arguments.data, "val"))[:WARM_UP])
        figures[backend] = measure(analyser, dialogs)
    print(json.dumps({"dialogs": len(dialogs), **figures}))


def texts_of(dialogs: Sequence[CorefDialog]) -> list[str]:
    return [" ".join(sentence) for dialog in dialogs for sentence in dialog.sentences]


def measure(analyser: Analyser, dialogs: Sequence[CorefDialog]) -> dict[str, float]:
    started = time.perf_counter()
    analyses = analyser.analyse(texts_of(dialogs))
    seconds, remaining = time.perf_counter() - started, iter(analyses)
    correct = predicted = gold = 0
    for dialog in dialogs:
        labels = vispro_labels(dialog)
        found = phrases_in_words(dialog, [next(remaining) for _ in dialog.sentences])
        ours, theirs = (
            {span for span in spans if span[1] < labels.phrases_known_until}
            for spans in (found, labels.phrases)
        )
        correct, predicted, gold = correct + len(ours & theirs), predicted + len(ours), gold + len(theirs)
    return {
        "tokens_per_second": sum(len(one.tokens) for one in analyses) / seconds,
        "precision": 100 * correct / predicted,
        "recall": 100 * correct / gold,
        "f1": 200 * correct / (predicted + gold),
    }


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
