"""A variant's replicates: where they are, and which of them still belong with its first.

The first seed is the variant's own model. A replicate is made from the first one's settings, and is good
for as long as the first one is unchanged. So whatever makes DVC train the first again also replaces the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from viscoref.core.files import read_json, value_digest
from viscoref.core.manifest import MANIFEST_FILE, read_manifest
from viscoref.core.params import Settings
from viscoref.core.paths import Workspace
from viscoref.core.settings import SystemSettings, Task, TrainSettings


@dataclass(frozen=True)
class SeedWorkspace(Workspace):
    """The workspace as a variant's train and evaluate stages see it when they make a replicate."""

    base: Workspace
    task: Task
    variant: str
    seed: int
    folder: Path  # takes the place of outputs/ for those two stages

    @cached_property
    def settings(self) -> Settings:
        base = self.base.settings
        own = getattr(base.variants, self.task)
        seeded = own | {self.variant: base.changes(self.task, self.variant) | {"seed": self.seed}}
        return base.model_copy(update={"variants": base.variants.model_copy(update={self.task: seeded})})

    @property
    def training(self) -> SystemSettings:
        return self.settings.variant(self.task, self.variant)

    def output(self, stage: str, variant: str = "") -> Path:
        own = ("", f"train_{self.task}/{self.variant}", f"evaluate/{self.task}-{self.variant}")
        name = f"{stage}/{variant}".strip("/")
        return self.folder / name if name in own else super().output(stage, variant)

    @property
    def model(self) -> Path:
        return self.output(f"train_{self.task}", self.variant)

    @property
    def scores(self) -> Path:
        return self.evaluation(self.task, self.variant)

    @property
    def model_key(self) -> str:
        """What the model is made from. Defaults are left out, so that a later release's change nothing."""
        first = read_manifest(self.base.output(f"train_{self.task}", self.variant))
        return value_digest(first.digest, self.training.model_dump(exclude_defaults=True))

    @property
    def scores_key(self) -> str:
        return value_digest(read_manifest(self.base.evaluation(self.task, self.variant)).digest, self.seed)


def replicates_of(
    workspace: Workspace, task: Task, variant: str, folder: Path | None = None
) -> list[SeedWorkspace]:
    """Those that `run.seeds` asks for, in `folder` or else in the seeds stage's output."""
    settings, folder = workspace.settings.variant(task, variant), folder or workspace.output("seeds")
    first = settings.seed if isinstance(settings, TrainSettings) else 0
    return [
        SeedWorkspace(workspace.root, workspace.home, workspace, task, variant, seed, folder / f"seed-{seed}")
        for seed in range(first + 1, first + workspace.settings.run.seeds)
    ]


def was_trained(evaluation: Path) -> bool:
    """A system that is only scored has no curve, and no seed would change it."""
    return bool(read_json(evaluation / "loss.json"))


def recorded_keys(folder: Path) -> dict[str, str]:
    """The key of each model and evaluation in the seeds stage's output, by its path from there."""
    keys = read_manifest(folder).summary["keys"] if (folder / MANIFEST_FILE).exists() else {}
    return {place: key for place, key in keys.items() if (folder / place / MANIFEST_FILE).exists()}


def evaluations(workspace: Workspace, task: Task, variant: str) -> list[Path]:
    """The folders of a scored variant's seeds, the first included, without those that are out of date."""
    folder, replicates = workspace.output("seeds"), replicates_of(workspace, task, variant)
    keys = recorded_keys(folder) if replicates else {}
    current = [
        one for one in replicates if keys.get(one.scores.relative_to(folder).as_posix()) == one.scores_key
    ]
    return [workspace.evaluation(task, variant), *(one.scores for one in current)]
