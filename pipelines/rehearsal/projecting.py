"""From what a stage took on the sample to what it will take on everything."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, Self

from viscoref.core.paths import Workspace
from viscoref.core.rehearsing import ONE_VALIDATED_IN, Timing
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.core.settings import TrainSettings
from viscoref.corpora.rewrites import REWRITE_CASES
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, STRINGS, Table, shards
from viscoref.pipelines.evaluation.sample import ANALYSED_DIALOGS, RESOLVER_DIALOGS
from viscoref.pipelines.rehearsal.sampling import box_dialogs, listed_pictures

# How much a stage has to do in each of its timed parts. The key "" is for its other parts and its output.
Amounts = Mapping[str, float]


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory_bytes: float
    disk_bytes: float

    @classmethod
    def of_all(cls, costs: Sequence[Self]) -> Self:
        """Of stages that run one after another."""
        memory = max(one.memory_bytes for one in costs)
        return cls(sum(one.seconds for one in costs), memory, sum(one.disk_bytes for one in costs))


@dataclass(frozen=True)
class Projection:
    stage: str
    rehearsed_seconds: float
    cost: Cost


def project(stage: str, took: Cost, timings: Iterable[Timing], sample: Amounts, whole: Amounts) -> Projection:
    """What wasn't timed is the stage's start and end, which don't grow."""

    def growth(part: str) -> float:
        part = part if part in sample else ""
        return whole[part] / sample[part] if sample.get(part) else 1

    more = sum(one.seconds * (min(growth(one.part), one.max_growth) - 1) for one in timings)
    cost = Cost(max(took.seconds + more, 0), took.memory_bytes, took.disk_bytes * growth(""))
    return Projection(stage, took.seconds, cost)


def amounts(workspace: Workspace, is_sample: bool) -> dict[str, Amounts]:
    """Each stage's, by the workspace's settings and the outputs of acquire and ingest."""
    settings, ingested, pictures = workspace.settings, workspace.output("ingest"), listed_pictures(workspace)
    train, val = (_pictures_in(ingested / "dialogs" / split) for split in ("train", "val"))
    official = sum(_rows(DIALOGS, path) for path in (ingested / "dialogs" / "train").glob("visdial_*"))
    holdout, cap = settings.options.holdout_dialogs, settings.options.max_train_dialogs
    ranked = max(len(train) - holdout - max(official - holdout - (cap or official), 0), 0)
    test = _rows(COREF_DIALOGS, ingested / "coref" / "test")
    found: dict[str, Amounts] = {
        "analyse": {"": _rows(STRINGS, ingested / "strings")},
        "select": {"": _rows(DIALOGS, ingested / "dialogs")},
        "options": {"": ranked + holdout + len(val), "train": ranked, "holdout": holdout, "val": len(val)},
        "detect": {"": len(pictures)},
    }
    for name in settings.run.coref:
        resolver, validated = settings.coref_variant(name), 1 if is_sample else ONE_VALIDATED_IN
        if isinstance(resolver, TrainedResolverSettings):
            found[f"train_coref@{name}"] = {
                **_training("steps", resolver, validated),
                **_training("teacher's steps", resolver.teacher, validated),
                "labels": min(
                    ceil(resolver.steps * resolver.self_training_share) * resolver.batch_size, len(train)
                ),
                "guesser": min(official, getattr(resolver, "caption_guess_dialogs", 0)),
                "calibration": validated,
            }
        found[f"evaluate_coref@{name}"] = {
            "": test,
            "rewrites": _rows(REWRITE_CASES, ingested / "rewrites" / "test"),
            "boxes": len(box_dialogs(workspace, name, pictures)),
            **dict.fromkeys(("pool-alignments", "caption-alignments"), min(test, RESOLVER_DIALOGS)),
        }
    for name in settings.run.dialog:
        if isinstance(ranker := settings.dialog_variant(name), TrainSettings):
            found[f"train_dialog@{name}"] = {
                **_training("steps", ranker, holdout),
                "matcher": ranked,
                "matcher's pictures": min(sum(one in pictures for one in train), ranked),
            }
        found[f"evaluate_dialog@{name}"] = {
            "": len(val),
            "unseen": sum(one in pictures for one in val),
            "attention": min(len(val), ANALYSED_DIALOGS),
            "antecedents": min(test, ANALYSED_DIALOGS),
        }
    return found


def _training(label: str, settings: TrainSettings, validated: int) -> Amounts:
    validations = ceil(settings.steps / settings.validate_every)
    return {label: settings.steps, f"{label}: validation": validations * validated}


def _pictures_in(folder: Path) -> list[str]:
    return [one for path in shards(folder) for one in DIALOGS.read_arrow(path, ["picture"])[0].to_pylist()]


def _rows(table: Table[Any], place: Path) -> int:
    return sum(table.open(path).metadata.num_rows for path in ([place] if place.is_file() else shards(place)))
