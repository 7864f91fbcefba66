"""Judging each freshly trained model against its champion, and moving the alias forward or back."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from mlflow.entities.model_registry import ModelVersion

from viscoref.core.errors import InputError
from viscoref.core.model_info import unpackaged
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.settings import TASKS, Task
from viscoref.pipelines.retraining.deletions import Deletions
from viscoref.pipelines.retraining.state import RetrainingState, now
from viscoref.pipelines.tracking.pulled import read_record
from viscoref.pipelines.tracking.registry import DECISION_TAG, PROMOTED_TAG, REPLACED_TAG, Registry, digest_of
from viscoref.pipelines.tracking.runs import flat


@dataclass(frozen=True)
class Decision:
    task: Task
    model: str
    outcome: Literal["promoted", "rejected", "unchanged"]
    challenger_version: int
    champion_version: int | None  # before the decision
    # The rest is None for a model that has been judged before.
    evidence: dict[str, Any] | None = None
    drift: dict[str, Any] | None = None

    @property
    def is_below_baseline(self) -> bool:
        """If so, there is no champion now."""
        return self.outcome == "rejected" and (self.evidence or {})["baseline_score"] is not None


@dataclass(frozen=True)
class Rollback:
    task: Task
    model: str
    from_version: int
    to_version: int


def choose_champions(workspace: Workspace, tasks: list[Task]) -> list[Decision]:
    """Judge each task's new model, and promote the winners. No alias moves until all are judged."""
    from viscoref.pipelines.retraining.frozen_set import FrozenSet

    registries = [Registry(workspace, task) for task in tasks]
    decisions = []
    for registry in registries:
        deletions = Deletions(workspace, registry.task)
        decisions.append(_judge(workspace, registry, deletions))
        deletions.forget_words(list(map(digest_of, registry.versions())))
        FrozenSet(workspace, registry.task).warn_if_outgrown()
    moment = now()
    for registry, decision in zip(registries, decisions, strict=True):
        if decision.outcome == "unchanged":
            continue
        challenger = registry.version(decision.challenger_version)
        if decision.outcome == "promoted":
            registry.promote(challenger, decision.champion_version, moment)
        else:
            if decision.is_below_baseline and decision.champion_version:
                registry.set_champion(None)
            registry.tag(challenger, {DECISION_TAG: decision.outcome})
        RetrainingState(workspace).record(asdict(decision))
    return decisions


def restore_champions(workspace: Workspace, task: Task | None) -> list[Rollback]:
    """Undo one task's last promotion, or else the promotions of the last retraining that made any."""
    undoable = [
        (registry, champion)
        for registry in (Registry(workspace, one) for one in ([task] if task else TASKS))
        if (champion := registry.champion()) and champion.tags.get(REPLACED_TAG, "").isdecimal()
    ]
    if not undoable:
        raise InputError("there is no earlier champion to restore; `viscoref ui` shows the versions")
    latest = max(champion.tags[PROMOTED_TAG] for _, champion in undoable)
    moves = [
        (registry, champion, registry.version(champion.tags[REPLACED_TAG]))
        for registry, champion in undoable
        if champion.tags[PROMOTED_TAG] == latest
    ]
    for registry, _, previous in moves:
        if deleted := Deletions(workspace, registry.task).count(digest_of(previous)):
            raise InputError(
                f"version {previous.version} of {registry.name} learnt from {counted(deleted, 'dialog')} "
                "that the data no longer has; to restore it, put them back and use `viscoref run ingest`"
            )
    rollbacks = []
    for registry, champion, previous in moves:
        registry.tag(champion, {DECISION_TAG: "rolled_back"})
        registry.set_champion(previous)
        rollbacks.append(Rollback(registry.task, registry.name, int(champion.version), int(previous.version)))
        RetrainingState(workspace).record({"outcome": "rolled_back", **asdict(rollbacks[-1])})
    return rollbacks


def _judge(workspace: Workspace, registry: Registry, deletions: Deletions) -> Decision:
    from viscoref.pipelines.retraining.contest import contest  # loads torch, which a rollback doesn't need

    challenger, champion = registry.register_main(), registry.champion()
    numbers = int(challenger.version), int(champion.version) if champion else None
    is_judged = DECISION_TAG in challenger.tags or digest_of(challenger) in read_record(workspace).judged
    # A champion that learnt from deleted dialogs has lost its place, so the challenger is a first model.
    if deleted := deletions.count(digest_of(champion)) if numbers[0] != numbers[1] else 0:
        rival = None
    elif (rival := champion) and (is_judged or numbers[0] == numbers[1]):
        return Decision(registry.task, registry.name, "unchanged", *numbers)
    say(f"scoring version {challenger.version} of {registry.name} on the frozen evaluation set")
    # The registry's copies are scored, because they are what will be used.
    new, old = unpackaged(registry.folder(challenger)), unpackaged(registry.folder(rival)) if rival else None
    wins, evidence = contest(workspace, registry.task, new, old)
    evidence["deleted_dialogs"] = deleted
    drift = _drift(workspace, registry.task, challenger, champion, deletions.learnt_by(new))
    registry.run(challenger).log_metrics({"retraining": evidence, "drift": drift or {}})
    registry.tag(challenger, {name: value for name, value in flat(evidence).items() if value is not None})
    outcome: Literal["promoted", "rejected"] = "promoted" if wins else "rejected"
    return Decision(registry.task, registry.name, outcome, *numbers, evidence, drift)


def _drift(
    workspace: Workspace,
    task: Task,
    challenger: ModelVersion,
    champion: ModelVersion | None,
    learnt: set[int],
) -> dict[str, Any] | None:
    """Store the challenger's data profile, and return its drift from the champion's.

    Returns None unless the champion was trained by a retraining in this workspace.
    """
    from viscoref.pipelines.data.region_store import RegionStore
    from viscoref.pipelines.retraining.drift import Profile, measure_drift
    from viscoref.pipelines.retraining.frozen_set import ingested_dialogs

    previous = workspace.drift_profile(digest_of(champion))
    profile, drift = measure_drift(
        ingested_dialogs(workspace, task, "train"),
        RegionStore(workspace.output("detect")).labels,
        Profile.read(previous) if previous.exists() else None,
    )
    replace(profile, learnt=learnt).write(workspace.drift_profile(digest_of(challenger)))
    return drift
