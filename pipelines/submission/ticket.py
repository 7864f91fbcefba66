"""What a job is to do, and where a workspace's files are in shared storage."""

import json
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any, Self

from viscoref.core.errors import InputError, SettingsError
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
        """DVC's record of finished stages. It isn't kept in the remote, which other workspaces share."""
        return self.storage / "runs"

    @property
    def forced(self) -> Storage:
        """A marker that exists from a job with --force until a job succeeds, so the next job resumes it."""
        return self.storage / "forced"

    def ticket(self, job: str) -> Storage:
        return self.storage / "jobs" / job / "ticket.json"

    def result(self, job: str) -> Storage:
        """The dvc.lock entries of the job's stages, once all their outputs are in the DVC remote."""
        return self.storage / "jobs" / job / "result.json"


def require_plugin(remote: dict[str, str], machine: str) -> None:
    for scheme in ("s3", "gs"):
        if remote["url"].startswith(f"{scheme}://") and not find_spec(f"dvc_{scheme}"):
            raise SettingsError(
                f"DVC needs a plugin for this remote; install viscoref with the extra [{scheme}] on {machine}"
            )


def remote_marker(remote: dict[str, str], workspace_key: str) -> Storage | None:
    """A file that the client writes into a folder remote, or None if the remote is a URL.

    The job looks for it to check that it sees the user's folder, and not a local one of the same name.
    """
    return None if "://" in remote["url"] else Storage.at(remote["url"]) / f".viscoref-{workspace_key}"


@dataclass(frozen=True)
class Ticket:
    targets: list[str]
    force: bool
    texts: dict[str, str]  # dvc.yaml and the other small files, by name
    files: dict[str, str]  # by its path in the job's workspace, each larger file's name in `Area.files`
    data_dependency: dict[str, Any] | None  # the data folder's entry for dvc.lock, as the user's DVC sees it
    named_outputs: list[str]  # outputs that a setting names, and that DVC knows as no dependency
    remote: dict[str, str]  # the DVC remote's settings, without credentials
    environment: dict[str, str]
    submitter: dict[str, Any]
    rehearse: bool = False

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
