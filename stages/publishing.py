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

from viscoref._files import remove, value_digest
from viscoref._formats.manifest import read_manifest, write_manifest
from viscoref._locks import exclusive
from viscoref._provenance import code_digest
from viscoref._settings import Section
from viscoref._workspace import Workspace


@dataclass(frozen=True)
class Work:
    output: Path  # becomes the stage's output
    scratch: Path  # is removed on success
    inputs: Mapping[str, str]  # the digest of each stage's output that is read
    synthetic: bool  # whether the demo corpus is among the data
    summary: dict[str, Any] = field(default_factory=dict)  # goes into the manifest

    @property
    def data(self) -> str:
        return "synthetic" if self.synthetic else "real"


@contextmanager
def publishing(
    workspace: Workspace,
    target: Path,
    settings: Section | None,
    inputs: Sequence[str],
    resume_by: Any = None,
    borrowed: Mapping[str, str] | None = None,
) -> Iterator[Work]:
    """`inputs` names the outputs that the stage reads, as "ingest" or "train_coref/main".

    A stage whose shards are named after their own inputs gives in `resume_by` all else that they depend on.
    `borrowed` has the digests of inputs that are no stage's output.
    """
    manifests = {name: read_manifest(workspace.output(name)) for name in inputs}
    synthetic = any(found.synthetic for found in manifests.values()) if inputs else workspace.synthetic
    identity = resume_by or [
        settings and settings.model_dump(),
        [vars(found) for found in manifests.values()],
    ]
    fingerprint = value_digest(identity, borrowed, code_digest())
    folder = workspace.work / "-".join([*target.relative_to(workspace.output("")).parts, fingerprint[:16]])
    work = Work(
        folder / "output",
        folder / "scratch",
        {key: found.digest for key, found in manifests.items()} | dict(borrowed or {}),
        synthetic,
    )
    with exclusive(folder.with_name(f".{folder.name}.lock"), f"another process is working in {folder}"):
        work.output.mkdir(parents=True, exist_ok=True)
        work.scratch.mkdir(exist_ok=True)
        yield work
        for draft in work.output.rglob(".*.partial"):
            draft.unlink()
        write_manifest(work.output, synthetic, work.summary)
        target.parent.mkdir(parents=True, exist_ok=True)
        remove(target)
        move(work.output, target)
        remove(folder)
