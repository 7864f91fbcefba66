"""What each of the word matcher's levers gives, on pictured dialogs that are held out of the training split.

Run it in a workspace whose stages before training have run, with a picture encoder. No val dialog is read.
Each lever is taken away by blanking its input, in training and in scoring alike.
"""

import argparse
import json
import sys
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from viscoref.core.files import seed_from
from viscoref.core.paths import Workspace
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import DIALOGS
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.matcher_inputs import Pictures, numbered
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.training.matcher_fitting import (
    CALIBRATION_PICTURES,
    MatcherData,
    fit_picture_part,
    fit_text_part,
    visible_word_vectors,
)
from viscoref.scores.intervals import Tally, paired_difference, score
from viscoref.scores.ranking import rank_tally

BLANKED_PICTURES: dict[str, Callable[[Pictures], Pictures]] = {
    "no_regions": lambda seen: seen._replace(views=seen.views[:, :1].expand_as(seen.views)),
    # The control: what the picture part gains here, it has learnt from the text.
    "other_pictures": lambda seen: Pictures(*(part.roll(1, 0) for part in seen)),
    "no_detected_classes": lambda seen: seen._replace(counts=torch.zeros_like(seen.counts)),
}
BLANKED_BUFFERS = {"no_word_matches": "word_vectors", "no_picture_components": "components"}
EPOCH_FACTORS = {"half_the_passes": 0.5, "twice_the_passes": 2}
TRIALS = ("all", *BLANKED_PICTURES, *BLANKED_BUFFERS, *EPOCH_FACTORS)


@torch.inference_mode()
def tallies(matcher: WordMatcher, data: MatcherData, with_pictures: bool) -> list[Tally]:
    """One for each dialog. A tie counts against the true answer."""
    assert matcher.picture and data.pictures
    texts, found = numbered(data.texts, matcher.numbers), []
    for row in data.picture_rows.unique():
        own = data.picture_rows == row
        rounds = data.rounds.take(own)
        reading = matcher.text(texts, rounds)
        scores = reading.scores
        if with_pictures:
            scores = scores + matcher.picture(
                texts, rounds, reading, data.pictures.take(data.picture_rows[own])
            )
        found.append(rank_tally((scores >= scores[:, :1]).sum(1).tolist()))
    return found


def run_trial(
    name: str, matcher: WordMatcher, vectors: Tensor, train: MatcherData, held: MatcherData, epochs: int
) -> list[Tally]:
    matcher, blank = deepcopy(matcher), BLANKED_PICTURES.get(name, lambda seen: seen)
    assert matcher.picture and train.pictures and held.pictures
    seen = blank(train.pictures)
    matcher.picture.calibrate(vectors, seen.views[:CALIBRATION_PICTURES])
    if name in BLANKED_BUFFERS:
        matcher.picture.get_buffer(BLANKED_BUFFERS[name]).zero_()
    torch.manual_seed(0)
    fit_picture_part(
        matcher, replace(train, pictures=seen), max(round(epochs * EPOCH_FACTORS.get(name, 1)), 1)
    )
    return tallies(matcher, replace(held, pictures=blank(held.pictures)), with_pictures=True)


def measure(workspace: Workspace, held_out: int, trials: list[str]) -> dict[str, Any]:
    settings, store = workspace.settings.dialog_variant("main"), RegionStore(workspace.output("detect"))
    if not (store.detector.picture_encoder and settings.matcher_epochs):
        sys.exit("error: set detect.picture_encoder and train_dialog.matcher_epochs, as the cpu profile does")
    dialogs = sorted(
        DIALOGS.read_folder(workspace.output("options") / "train"),
        key=lambda one: (one.picture not in store, seed_from(one.picture)),
    )
    if sum(one.picture in store for one in dialogs) < 2 * held_out:
        sys.exit("error: too few training dialogs have a picture; lower --held-out")
    strings = StoredStrings(workspace.output("analyse"))
    held, train = (MatcherData.of(part, strings, store) for part in (dialogs[:held_out], dialogs[held_out:]))
    assert train.pictures
    torch.manual_seed(settings.seed)
    width = train.pictures.views.shape[-1]
    matcher = WordMatcher(train.common_words(), width)
    fit_text_part(matcher, train, settings.matcher_epochs)
    blind = tallies(matcher, held, with_pictures=False)
    vectors = visible_word_vectors(store.detector.picture_encoder, matcher.words, width)
    figures: dict[str, Any] = {"dialogs": held_out, "training_pictures": len(train.pictures.views)}
    figures["text_mrr"] = score(blind)
    for name in trials:
        seeing = run_trial(name, matcher, vectors, train, held, settings.matcher_picture_epochs)
        figures[name] = {"mrr": score(seeing), **paired_difference(seeing, blind)}
        print(name, figures[name], file=sys.stderr)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", type=int, default=500)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=TRIALS, help="by default all")
    arguments = parser.parse_args()
    print(json.dumps(measure(Workspace.find(), arguments.held_out, arguments.trials)))
