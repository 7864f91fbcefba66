"""What each of the resolver's levers gives, on dialogs held out of training. The test split is never scored.

Run it in a workspace whose stages before training have run. The held-out dialogs are VisPro's val and a
third of its train. By default each model is trained in one thread, as many at once as there are processors.
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch

from viscoref import ViscorefError
from viscoref.core.files import read_json, seed_from, value_digest, write_json
from viscoref.core.manifest import read_manifest
from viscoref.core.model_info import CorefInfo
from viscoref.core.paths import Workspace
from viscoref.core.resolver_settings import CorefSettings
from viscoref.core.source_code import code_digest
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.self_labels import model_labelled
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.data.coref_data import CorefData, load_coref_data
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.data.training_objects import TrainingObjects
from viscoref.pipelines.training.caption_guessing import guessing_examples, with_caption_guesser
from viscoref.pipelines.training.coref import CorefTask
from viscoref.pipelines.training.loop import MODEL_FOLDER, Learner
from viscoref.pipelines.training.self_training import unlabelled_dialogs
from viscoref.pipelines.training.task import Rank
from viscoref.scores.coref import count_links, link_tally, type_accuracy
from viscoref.scores.intervals import paired_difference, score


@dataclass(frozen=True)
class Trial:
    against: str | None
    changes: dict[str, Any] = field(default_factory=dict)
    lengths: int = 1  # times --steps; with 0 it only decodes the weights of `start`
    start: str | None = None
    teacher: str | None = None

    @property
    def needs(self) -> list[str]:
        return [name for name in (self.against, self.start, self.teacher) if name]


TAUGHT = {"self_training_share": 0.5}
BERT = {"encoder": "google-bert/bert-base-uncased"}
# At the top of the range of rates that BERT's authors give for fine-tuning it.
BASE_SIZE = BERT | {"layers": None, "learning_rate": 5e-5}
# In rounds: a trial may use those of an earlier one.
ROUNDS = [
    {
        "strong_teacher": Trial("twice_the_steps", BASE_SIZE, lengths=2),
        "all_layers": Trial("base", {"layers": None}),
        "wider_encoder": Trial("base", BERT),
        "twice_the_steps": Trial("base", lengths=2),
        "base": Trial(None),
        "caption_guesser": Trial("base", {"caption_guess_dialogs": 20000}),
        "no_alignment_loss": Trial("base", {"alignment_loss_weight": 0.0}),
        "no_pool_loss": Trial("base", {"pool_loss_weight": 0.0}),
        "no_averaging": Trial("base", {"average_share": 0.0}),
        "no_vd_ref": Trial("base", {"vd_ref_share": 0.0}),
        "no_visual_score": Trial("base", {"visual_weight": 0.0}),
        "no_type_head": Trial("base", {"type_loss_weight": 0.0}),
    },
    {
        "distilled": Trial("twice_the_steps", TAUGHT, lengths=2, teacher="all_layers"),
        "strongly_distilled": Trial("twice_the_steps", TAUGHT, lengths=2, teacher="strong_teacher"),
        "self_trained": Trial("twice_the_steps", TAUGHT, start="base", teacher="base"),
        "guesser_without_objects": Trial(
            "caption_guesser", {"caption_guess_dialogs": 20000, "caption_guess_objects": False}
        ),
        "single_links": Trial("base", {"decoding": "links"}, lengths=0, start="base"),
    },
]
MEASURES = (("pool", "overall"), ("pool", "not_discussed"), ("caption", "overall"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="for the models; finished ones are kept")
    parser.add_argument("--steps", type=int, default=250)
    parser.add_argument("--layers", type=int, default=3)
    processors = os.cpu_count() or 1
    parser.add_argument(
        "--threads",
        type=int,
        default=1,
        choices=range(1, processors + 1),
        metavar="N",
        help="for each model; raise it when one trial takes most of the time",
    )
    trials = {name: trial for some in ROUNDS for name, trial in some.items()}
    parser.add_argument("--trials", nargs="+", choices=trials, default=trials, help="by default all")
    arguments = parser.parse_args()
    wanted = with_those_needed(arguments.trials, trials)
    workspace, counts = Workspace.find(), {}
    inputs = [
        read_manifest(workspace.output(name)).digest for name in ("ingest", "analyse", "select", "detect")
    ]
    settings = [workspace.settings.coref_variant("main").identity, arguments.steps, arguments.layers]
    folder = arguments.out / value_digest(settings, inputs, code_digest())[:16]
    at_once, threads = processors // arguments.threads, (arguments.threads,)
    with ProcessPoolExecutor(at_once, get_context("spawn"), torch.set_num_threads, threads) as pool:
        for some in ROUNDS:
            started = {
                name: pool.submit(run, name, trial, folder, arguments.steps, arguments.layers)
                for name, trial in some.items()
                if name in wanted
            }
            counts |= {name: future.result() for name, future in started.items()}
    print(json.dumps({name: figures(own, counts.get(trials[name].against)) for name, own in counts.items()}))


def with_those_needed(names: Iterable[str], trials: dict[str, Trial]) -> set[str]:
    needed = {other for name in names for other in trials[name].needs}
    return {*names, *(with_those_needed(needed, trials) if needed else ())}


def run(name: str, trial: Trial, folder: Path, steps: int, layers: int) -> dict[str, Any]:
    """Its own seconds, without a teacher's, and each held-out dialog's counts under each protocol."""
    if (folder / f"{name}.json").exists():
        return read_json(folder / f"{name}.json")
    workspace, started = Workspace.find(), time.monotonic()
    small = {"layers": layers, "steps": steps * max(trial.lengths, 1)}
    small |= {"self_training_share": 0.0, "caption_guess_dialogs": 0}
    settings = workspace.settings.coref_variant("main").model_copy(
        update=small | {"validate_every": small["steps"]} | trial.changes
    )
    store = RegionStore(workspace.output("detect"))
    data, objects = split(workspace, store, settings), TrainingObjects(workspace.output("ingest"), store)
    if trial.teacher:
        unlabelled = unlabelled_dialogs(workspace.output("select") / "dialogs", data, settings)
        labelled = model_labelled(
            load_resolver(folder / trial.teacher / MODEL_FOLDER), objects.added_to(unlabelled)
        )
        data = replace(data, model_labelled=labelled)
    info = CorefInfo(
        synthetic=workspace.synthetic, detect=store.detector, settings=settings, negatives=data.negatives
    )
    if settings.guesses_captions:
        examples = guessing_examples(workspace.output("ingest"), data.excluded, settings, objects)
        info, data = with_caption_guesser(info, data, examples)
    # With no val, as the last checkpoint's weights are the ones that are scored.
    task = CorefTask(
        info, replace(data, val=[]), folder / trial.start / MODEL_FOLDER if trial.start else None
    )
    learner = Learner(task, Rank(), torch.device("cpu"))
    if trial.lengths:
        learner.fit(lambda: None, lambda point: learner.save(folder / name))
    found: dict[str, Any] = {"seconds": time.monotonic() - started}
    model = load_resolver(folder / name / MODEL_FOLDER) if trial.lengths else learner.model.eval()
    for protocol in ("pool", "caption"):
        predictions = predict(model, data.val, protocol)
        found[protocol] = [count_links([one], [own]) for one, own in zip(data.val, predictions, strict=True)]
    write_json(folder / f"{name}.json", found)
    print(name, figures(found, None), file=sys.stderr)
    return found


def split(workspace: Workspace, store: RegionStore, settings: CorefSettings) -> CorefData:
    data = load_coref_data(workspace.output("ingest"), workspace.output("analyse"), store, settings)
    order = sorted(data.vispro, key=lambda one: seed_from(one.key))
    held, train = order[: len(order) // 3], order[len(order) // 3 :]
    names = {name for one in held for name in one.identities}
    return replace(data, vispro=train, val=data.val + held, excluded=data.excluded | names)


def figures(ours: dict[str, Any], theirs: dict[str, Any] | None) -> dict[str, Any]:
    def tallies(found: dict[str, Any], protocol: str, group: str) -> list[tuple[float, float]]:
        return [link_tally(Counter(one), group) for one in found[protocol]]

    result = {
        "seconds": ours["seconds"],
        "dialogs": len(ours["pool"]),
        "type_accuracy": type_accuracy(sum(map(Counter, ours["caption"]), Counter())),
    }
    for measure in MEASURES:
        own = tallies(ours, *measure)
        difference = paired_difference(own, tallies(theirs, *measure)) if theirs else {}
        result["/".join(measure)] = {"f1": score(own), **difference}
    return result


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
