"""What `shortlist` and `matcher_share` cost or gain, on dialogs that are held out of the ranker's training.

Run it in a workspace whose main ranker has a word matcher. No val dialog is read. Each figure is the MRR,
with its paired difference from that of the model's own share and no shortlist.
"""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from viscoref import ViscorefError
from viscoref.core.paths import Workspace
from viscoref.core.progress import tracked
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import DIALOGS
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.scores.intervals import Tally, paired_difference, score
from viscoref.scores.ranking import rank_tally, true_ranks

TRIALS: dict[str, dict[str, Any]] = {
    "base": {},
    **{f"shortlist_{size}": {"shortlist": size} for size in (50, 40, 30, 20, 10)},
    **{f"share_{share}": {"matcher_share": share} for share in (0.0, 0.2, 0.35, 0.5, 1.0)},
}


@torch.inference_mode()
def tallies(ranker: RankerInputs, dialog: Dialog) -> dict[str, Tally]:
    """The network scores each option once, because its score doesn't depend on the others."""
    model: Any = ranker.model
    every, info = {number: one.options or [] for number, one in enumerate(dialog.rounds)}, model.info
    found = model.score_options(ranker.cache, dialog, ranker.picture(dialog), every)
    known = dict(zip(pairs(every), found, strict=True))
    model.score_options, results = lambda *inputs: [known[pair] for pair in pairs(inputs[-1])], {}
    for name, changes in TRIALS.items():
        settings = info.settings.model_copy(update={"shortlist": None} | changes)
        model.info = info.model_copy(update={"settings": settings})
        results[name] = rank_tally(true_ranks([dialog], next(ranker.rank([dialog]))))
    model.info = info
    del model.score_options
    return results


def pairs(options: Mapping[int, Sequence[int]]) -> list[tuple[int, int]]:
    return [(number, option) for number in sorted(options) for option in options[number]]


def measure(workspace: Workspace, folder: Path | None) -> dict[str, Any]:
    model = load_ranker(folder or workspace.output("train_dialog", "main"))
    if not model.matcher:
        sys.exit(
            "error: this ranker has no word matcher; train it with matcher_epochs, as the cpu profile does"
        )
    strings, store = StoredStrings(workspace.output("analyse")), RegionStore(workspace.output("detect"))
    ranker, dialogs = (
        RankerInputs(model, strings, store),
        DIALOGS.read_folder(workspace.output("options") / "holdout"),
    )
    each = [tallies(ranker, one) for one in tracked("dialogs", list(dialogs))]
    by_trial = {name: [one[name] for one in each] for name in TRIALS}
    return {"dialogs": len(each)} | {
        name: {"mrr": score(own), **paired_difference(own, by_trial["base"])}
        for name, own in by_trial.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a ranker's folder; by default the workspace's main one")
    try:
        print(json.dumps(measure(Workspace.find(), parser.parse_args().model)))
    except ViscorefError as error:
        sys.exit(f"error: {error}")
