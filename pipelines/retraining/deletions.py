"""Whether a model has learnt from dialogs that the user has since deleted."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from viscoref.core.files import seed_from
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import SPLITS, Workspace
from viscoref.core.settings import Task
from viscoref.corpora.records import CorefDialog, Dialog, text_identity
from viscoref.corpora.rewrites import REWRITE_CASES, RewriteCase
from viscoref.corpora.tables import COREF_DIALOGS, shards, without_options
from viscoref.corpora.trained_on import TrainedOn
from viscoref.pipelines.retraining.drift import Profile, dialog_name

Record = CorefDialog | Dialog | RewriteCase


class Deletions:
    """Dialogs are known by their letters, so one that was edited counts as deleted."""

    def __init__(self, workspace: Workspace, task: Task) -> None:
        self._workspace, self._task = workspace, task

    def learnt_by(self, model: Path) -> set[int]:
        """For the `Profile` of a model that was trained on today's data."""
        trained_on = TrainedOn.saved(model)
        return {
            _hash(_turns(one))
            for one, _ in self._records("train")
            # A resolver reads only a sample of the unlabelled dialogs.
            if self._task == "dialog" or not isinstance(one, Dialog) or one in trained_on
        }

    def count(self, model_digest: str) -> int:
        """Of a model with no profile in this workspace, nothing is known."""
        path = self._workspace.drift_profile(model_digest)
        return len(self._deleted(Profile.read(path))) if path.exists() else 0

    def forget_words(self, model_digests: list[str]) -> None:
        for path in filter(Path.exists, map(self._workspace.drift_profile, model_digests)):
            if (profile := Profile.read(path)).has_words and self._deleted(profile):
                profile.without_words().write(path)

    def _deleted(self, profile: Profile) -> set[int]:
        return (profile.learnt or profile.dialogs) - self._present

    @cached_property
    def _present(self) -> set[int]:
        """A dialog that has moved to another split is still there, and so is one that has gained turns."""
        read_manifest(self._workspace.output("ingest"))
        present = set()
        for one, may_grow in (found for split in SPLITS for found in self._records(split)):
            turns = _turns(one)
            present |= {dialog_name(one), _hash(turns)}
            present.update(_hash(turns[:end]) for end in range(2, len(turns)) if may_grow)
        return present

    def _records(self, split: str) -> Iterator[tuple[Record, bool]]:
        ingested = self._workspace.output("ingest")
        for shard in shards(ingested / "dialogs" / split):
            yield from ((one, not shard.name.startswith("visdial_")) for one in without_options(shard))
        if self._task == "coref":
            labelled = COREF_DIALOGS.read_folder(ingested / "coref" / split)
            yield from ((one, one.source == "chat") for one in labelled)
            yield from ((one, False) for one in REWRITE_CASES.read_folder(ingested / "rewrites" / split))


def _turns(record: Record) -> list[str]:
    if isinstance(record, CorefDialog):
        return list(map("".join, record.sentences))
    if isinstance(record, Dialog):
        return [record.caption, *record.turns]
    return [turn.text for turn in record.turns]


def _hash(turns: list[str]) -> int:
    return seed_from(text_identity(turns))
