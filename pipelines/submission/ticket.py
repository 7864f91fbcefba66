"""What a job is to do, and where a workspace's files are in shared storage."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from viscoref._core.errors import InputError
from viscoref.pipelines.runtime.storage import Storage


@dataclass(frozen=True)
class Area:
    """One workspace's part of the storage. Its stages add work/ and copies/."""

    storage: Storage

    @property
    def files(self) -> Storage:
        return self.storage / "files"

    @property
    def run_cache(self) -> Storage:
        """DVC's record of the finished stages. In the remote, other workspaces' would be taken for ours."""
        return self.storage / "runs"

    @property
    def forced(self) -> Storage:
        """Is there from a job with --force until one succeeds, so that the next goes on with it."""
        return self.storage / "forced"

    def ticket(self, job: str) -> Storage:
        return self.storage / "jobs" / job / "ticket.json"

    def result(self, job: str) -> Storage:
        """The dvc.lock entries of the job's stages, once all their outputs are in the DVC remote."""
        return self.storage / "jobs" / job / "result.json"


def remote_marker(remote: dict[str, str], workspace_key: str) -> Storage | None:
    """By this file the job tells the user's folder from one of the same name on its own disk."""
    return None if "://" in remote["url"] else Storage.at(remote["url"]) / f".viscoref-{workspace_key}"


@dataclass(frozen=True)
class Ticket:
    targets: list[str]
    force: bool
    texts: dict[str, str]  # dvc.yaml and the other small files, by name
    files: dict[str, str]  # by its path in the job's workspace, each larger file's name in `Area.files`
    data_dependency: dict[str, Any] | None  # the data folder's entry for dvc.lock, as the user's DVC sees it
    named_outputs: list[str]  # outputs that a setting names, and that DVC knows as no dependency
    remote: dict[str, str]  # DVC's, without credentials
    environment: dict[str, str]
    submitter: dict[str, Any]

    def save(self, place: Storage) -> None:
        place.write(json.dumps({"format": 2, **asdict(self)}).encode())

    @classmethod
    def load(cls, place: Storage) -> Self:
        if (content := place.read()) is None:
            raise InputError(f"the cluster can't see {place}; give --storage a place that both sides share")
        values = json.loads(content)
        if values.pop("format") == 1:
            values["named_outputs"] = values.pop("borrowed")
        return cls(**values)
