"""A stage works in a folder that DVC doesn't track, and publishes its output whole or not at all.

The folder is named after the stage's settings, inputs and code. So a stage that was stopped finds its
unfinished work again, and never work that was done for something else.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from shutil import move
from typing import Any

from filelock import FileLock

from viscoref.core.files import remove, value_digest, write_json
from viscoref.core.locks import exclusive
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.own_code import OWN_CODE, own_code_digest
from viscoref.core.paths import PUBLISHED_FILE, Workspace
from viscoref.core.settings import Section, TrainSettings
from viscoref.core.source_code import imported_code_digest
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.recipes import Recipe
from viscoref.pipelines.runtime.storage import Storage, shared_storage
from viscoref.pipelines.runtime.work_folders import lock_of, write_work_record


@dataclass(frozen=True)
class Work:
    output: Path  # starts empty, and becomes the stage's output
    scratch: Path  # on this machine; is removed on success
    shared: Storage  # what workers write, and what a stopped stage goes on from; is removed on success
    inputs: Mapping[str, str]  # the digest of each stage's output that is read
    synthetic: bool  # whether the demo corpus is among the data
    summary: dict[str, Any] = field(default_factory=dict)  # goes into the manifest

    @property
    def data(self) -> str:
        return "synthetic" if self.synthetic else "real"

    @property
    def finished_shards(self) -> FinishedShards:
        return FinishedShards(self.shared / "shards")


@contextmanager
def publishing(
    stage: str,
    workspace: Workspace,
    target: Path,
    settings: Section | None,
    inputs: Sequence[str],
    other_inputs: Mapping[str, str] | None = None,
    recipes: Sequence[Recipe] = (),
    for_any_inputs: bool = False,
) -> Iterator[Work]:
    """`stage` is the stage's module. `inputs` names the outputs that it reads, such as "ingest".

    `other_inputs` has the digests of inputs that are no stage's output. `recipes` take the place of the
    stage's code: today's comes first, and work that was begun under any of them goes on. The work is
    `for_any_inputs` if its shards are named after their own inputs.
    """
    if isinstance(settings, TrainSettings) and (code := own_code_digest(settings.system, workspace.root)):
        other_inputs = {**(other_inputs or {}), OWN_CODE: code}
    manifests = {name: read_manifest(workspace.output(name)) for name in inputs}
    synthetic = any(found.synthetic for found in manifests.values()) if inputs else workspace.synthetic
    digests = {name: found.digest for name, found in manifests.items()}
    identity = [settings and settings.identity, [vars(found) for found in manifests.values()]]
    fingerprints = [
        value_digest(one.digest, other_inputs, one.code)
        if for_any_inputs
        else value_digest(identity, {"recipe": one.digest, **(other_inputs or {})}, one.code)
        for one in recipes
    ] or [value_digest(identity, other_inputs, imported_code_digest(stage))]
    parts, storage = target.relative_to(workspace.output("")).parts, shared_storage()
    folder = _begun_or_first([workspace.work / "-".join([*parts, one[:16]]) for one in fingerprints], storage)
    shared = storage / "work" / folder.name if storage else Storage.at(folder / "scratch")
    work = Work(folder / "output", folder / "scratch", shared, digests | dict(other_inputs or {}), synthetic)
    with exclusive(lock_of(folder), f"another process is working in {folder}"):
        remove(work.output)
        write_work_record(
            folder, stage, settings, {} if for_any_inputs else digests, shared.uri if storage else None
        )
        work.output.mkdir()
        work.scratch.mkdir(exist_ok=True)
        yield work
        write_manifest(work.output, synthetic, work.summary)
        target.parent.mkdir(parents=True, exist_ok=True)
        # Else a second process, with other settings, could move its folder into this one.
        with FileLock(workspace.work / ".publishing.lock"):
            remove(target)
            move(work.output, target)
        if workspace.submitter:
            # The job removes it after the push: until then it is all that would outlive this node.
            write_json(workspace.state / PUBLISHED_FILE, shared.uri)
        else:
            shared.remove()
        remove(folder)


def _begun_or_first(folders: list[Path], storage: Storage | None) -> Path:
    begun = (one for one in folders if one.exists() or (storage and (storage / "work" / one.name).sizes()))
    return next(begun, folders[0])
