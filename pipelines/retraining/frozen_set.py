"""The evaluation set on which champions are chosen: copied at the first retraining, and then left alone.

It holds dialogs and pictures, and no tags or features, because two models may use different taggers or
detectors.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pyarrow.parquet import read_metadata

from viscoref.core.errors import InputError
from viscoref.core.files import file_digest, remove, value_digest, whole_file
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.paths import MAIN_VARIANT, Workspace
from viscoref.core.progress import warn
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.core.settings import Task
from viscoref.corpora.picture_files import PICTURE_FILES, PictureFile
from viscoref.corpora.records import CorefDialog, Dialog, string_id
from viscoref.corpora.rewrites import REWRITE_CASES, RewriteCase
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, STRINGS, shards
from viscoref.corpora.trained_on import TrainedOn
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.resolving import Cases
from viscoref.pipelines.evaluation.scoring import ranking_dialogs

_DIALOGS_FILE, _STRINGS_FILE, _PICTURES_FILE = "dialogs.parquet", "strings.parquet", "pictures.parquet"


class FrozenSet:
    def __init__(self, workspace: Workspace, task: Task, trained_on: TrainedOn | None = None) -> None:
        """A resolver's `cases` lack those in `trained_on`."""
        self._workspace, self._task = workspace, task
        self.folder = workspace.frozen_sets / workspace.registered_name(task)
        if not self.folder.exists() or (
            task == "coref" and not COREF_DIALOGS.read(self.folder / _DIALOGS_FILE)
        ):
            self._freeze()
        self.digest, self.cases, self.left_out = read_manifest(self.folder).digest, Cases([], []), 0
        if task == "coref":
            every = Cases(COREF_DIALOGS.read(self.folder / _DIALOGS_FILE), self._rewrites())
            mend = "add other test dialogs, and remove that folder to freeze them"
            self.cases = every.without(trained_on or TrainedOn(), self.folder.parent, mend)
            self.left_out = len(every) - len(self.cases)

    def ranking_dialogs(self) -> list[Dialog]:
        return DIALOGS.read(self.folder / _DIALOGS_FILE)

    def strings(self) -> dict[int, str]:
        return {row["id"]: row["text"] for row in STRINGS.read(self.folder / _STRINGS_FILE)}

    def pictures(self) -> dict[str, PictureFile]:
        """The picture files by name. Their paths are relative to `folder`."""
        return {file.picture: file for file in PICTURE_FILES.read(self.folder / _PICTURES_FILE)}

    def warn_if_outgrown(self) -> None:
        frozen = len(self.cases if self._task == "coref" else self.ranking_dialogs())
        ingested = self._workspace.output("ingest")
        parts = ("coref/test", "rewrites/test") if self._task == "coref" else ("dialogs/val",)
        today = sum(read_metadata(shard).num_rows for part in parts for shard in shards(ingested / part))
        if today > frozen:
            warn(
                f"the test data of {self.folder.name} now has {today:,} dialogs, but champions are chosen on "
                f"{frozen:,} frozen ones; to freeze today's, remove {self.folder.parent}"
            )

    def check_not_trained_on(self) -> None:
        """For a model with no record of its training: raise if a frozen dialog is in the training data.

        The DAG keeps only the current evaluation files out of training, and those may have lost dialogs.
        """
        frozen = self.cases.dialogs if self._task == "coref" else self.ranking_dialogs()
        unguarded = _identities(frozen)
        for split in ("val", "test"):
            unguarded -= _identities(ingested_dialogs(self._workspace, self._task, split))
        sources = [self._task]
        if self._task == "coref":
            settings = self._workspace.settings.coref_variant(MAIN_VARIANT)
            if isinstance(settings, TrainedResolverSettings) and (
                settings.self_training_share or settings.guesses_captions
            ):
                sources.append("dialog")
        training = (one for task in sources for one in ingested_dialogs(self._workspace, task, "train"))
        for dialog in training if unguarded else ():
            if dialog.identities & unguarded:
                raise InputError(
                    f"the training dialog about picture {dialog.picture} is in the frozen evaluation set; "
                    f"take it out of training, or remove {self.folder} to freeze a new set"
                )

    def _rewrites(self) -> list[RewriteCase]:
        """They have a file of their own, because they may come long after the labelled dialogs."""
        path = self.folder.with_name(f"{self.folder.name}-rewrites.parquet")
        if not path.exists():
            if not (
                cases := list(
                    REWRITE_CASES.read_folder(self._workspace.output("ingest") / "rewrites" / "test")
                )
            ):
                return []
            with whole_file(path) as draft:
                REWRITE_CASES.write(draft, cases)
        self.digest = value_digest(self.digest, file_digest(path))
        return REWRITE_CASES.read(path)

    def _freeze(self) -> None:
        workspace, draft = self._workspace, self.folder.with_name(f".{self.folder.name}.partial")
        remove(draft)
        if self._task == "coref":
            labelled = list(COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "test"))
            COREF_DIALOGS.write(draft / _DIALOGS_FILE, labelled)
            # A resolver with `picture_vector` also reads the pictures of dialogs that list their objects.
            self._copy_pictures({one.picture for one in labelled}, draft)
        else:
            dialogs = ranking_dialogs(workspace.output("options"))
            DIALOGS.write(draft / _DIALOGS_FILE, dialogs)
            self._copy_strings(dialogs, draft / _STRINGS_FILE)
            self._copy_pictures({one.picture for one in dialogs}, draft)
        write_manifest(draft, workspace.synthetic, {"task": self._task})
        remove(self.folder)
        draft.rename(self.folder)

    def _copy_strings(self, dialogs: Sequence[Dialog], target: Path) -> None:
        ids = {string_id(text) for dialog in dialogs for text in (dialog.caption, *dialog.turns)}
        ids.update(
            option for dialog in dialogs for round_ in dialog.rounds for option in round_.options or []
        )
        found = StoredStrings(self._workspace.output("analyse")).lookup(sorted(ids))
        STRINGS.write(target, ({"id": string_id(text), "text": text} for text, _ in found))

    def _copy_pictures(self, wanted: set[str], draft: Path) -> None:
        acquired, store = self._workspace.output("acquire"), RegionStore(self._workspace.output("detect"))
        copies: list[PictureFile] = []
        for file in picture_files(self._workspace, wanted):
            if store.labels(file.picture) is not None:
                copies.append(PictureFile(file.picture, f"picture-{len(copies):06d}", None, file.digest))
                (draft / copies[-1].path).write_bytes(file.read(acquired))
        PICTURE_FILES.write(draft / _PICTURES_FILE, copies)


def ingested_dialogs(workspace: Workspace, task: Task, split: str) -> Iterator[CorefDialog | Dialog]:
    if task == "coref":
        return COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / split)
    return DIALOGS.read_folder(workspace.output("ingest") / "dialogs" / split)


def _identities(dialogs: Iterable[CorefDialog | Dialog]) -> set[str]:
    return {name for dialog in dialogs for name in dialog.identities}
