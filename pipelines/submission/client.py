"""The user's side: start a job, follow it, and bring its results into the workspace."""

import json
import secrets
import shlex
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter
from ray.job_submission import JobStatus
from ruamel.yaml import YAML

from viscoref.core.errors import InputError, ResourceError, SettingsError, ViscorefError
from viscoref.core.files import read_json, write_json
from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.pipelines.rehearsal.projecting import Projection
from viscoref.pipelines.runtime.dvc import (
    call_dvc,
    dvc_targets,
    locked_stages,
    run_lock,
    tell_dvc_about_git,
    write_lock,
)
from viscoref.pipelines.runtime.storage import Storage, jobs_area
from viscoref.pipelines.submission.jobs_api import Jobs
from viscoref.pipelines.submission.sending import copy_package, send_workspace
from viscoref.pipelines.submission.ticket import Area, Ticket

_FILE = "submission.json"
_RETRAINING_JOB = "viscoref-retrain"


@dataclass(frozen=True)
class Submission:
    """A workspace's latest job."""

    address: str
    storage: str
    workspace: str  # names its area of the storage, in which a later job finds the unfinished work
    job: str

    @classmethod
    def latest(cls, workspace: Workspace) -> Self | None:
        path = workspace.state / _FILE
        try:
            values = read_json(path)
            if values.pop("format") != 1:
                raise InputError(f"{path} is from a later release; upgrade viscoref")
            return cls(**values)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged; remove it") from error

    @property
    def area(self) -> Area:
        return Area(jobs_area(Storage.at(self.storage), self.workspace))

    @property
    def is_for_retraining(self) -> bool:
        return self.job.startswith(_RETRAINING_JOB)

    def is_running(self) -> bool | None:
        """Whether the job is running, or None if the cluster can't be asked, as after a shutdown."""
        try:
            return Jobs(self.address).is_running(self.job)
        except (ResourceError, SettingsError):
            return None


def submit(
    workspace: Workspace,
    stages: list[str],
    address: str,
    storage: Storage,
    force: bool,
    rehearse: bool = False,
    for_retraining: bool = False,
) -> Submission:
    targets, jobs = dvc_targets(workspace, stages), Jobs(address)
    with run_lock(workspace):
        _check_previous_job(workspace, for_retraining)
        kind = _RETRAINING_JOB if for_retraining else "viscoref"
        job = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        submission = Submission(address, storage.uri, workspace.key, job)
        tell_dvc_about_git(workspace)
        ticket = send_workspace(workspace, targets, force, storage, submission.area, rehearse)
        ticket.save(submission.area.ticket(job))
        write_json(workspace.state / _FILE, {"format": 1, **asdict(submission)})
        command = ["python", "-P", "-m", "viscoref.pipelines.submission.job", storage.uri, workspace.key, job]
        with tempfile.TemporaryDirectory() as folder:
            jobs.start(job, shlex.join(command), copy_package(Path(folder)))
    return submission


def _check_previous_job(workspace: Workspace, for_retraining: bool) -> None:
    earlier = Submission.latest(workspace)
    if not earlier or earlier.workspace != workspace.key:
        return
    if (running := earlier.is_running()) and for_retraining and earlier.is_for_retraining:
        # Only one retraining runs at a time, so that job's was killed or lost touch with it.
        warn(f"stopping {earlier.job}, which an earlier retraining left; its work is kept")
        Jobs(earlier.address).stop(earlier.job)
    elif running:
        raise ResourceError(f"the job {earlier.job} is still running; `viscoref attach` or `stop` it")
    if running is None:
        warn(f"{earlier.address} doesn't answer, so its job {earlier.job} is taken to have ended")


def attach(workspace: Workspace, submission: Submission) -> list[Projection]:
    """Follow the job's log, then pull its results, or return a rehearsal's. Raises if it didn't succeed."""
    job, area = submission.job, submission.area
    try:
        status = Jobs(submission.address).follow(job)
    except (ResourceError, SettingsError):
        # A cluster may be shut down as soon as its job ends, and its token thrown away.
        if area.result(job).read() is None:
            raise
        status = None
    result = area.result(job).read()
    if status not in (JobStatus.SUCCEEDED, None) or result is None:
        ending = {JobStatus.STOPPED: "was stopped", None: "is unknown to the cluster"}.get(status, "failed")
        if area.ticket(job).read() and Ticket.load(area.ticket(job)).rehearse:
            raise ViscorefError(f"the rehearsal {job} {ending}; see its log above, and rehearse again")
        raise ViscorefError(f"the job {job} {ending}; `viscoref submit` goes on from where it got to")
    stages, ticket = json.loads(result)["stages"], Ticket.load(area.ticket(job))
    if ticket.rehearse:
        return TypeAdapter(list[Projection]).validate_python(stages)
    if dependency := ticket.data_dependency:
        dependencies = [*stages["acquire"].get("deps", []), dependency]
        stages["acquire"]["deps"] = sorted(dependencies, key=lambda one: one["path"])
    with run_lock(workspace):
        at_submission = YAML(typ="safe").load(ticket.texts.get("dvc.lock", "stages: {}"))["stages"]
        current = locked_stages(workspace)
        if newer := [
            name for name in stages if current.get(name) not in (at_submission.get(name), stages[name])
        ]:
            warn(f"the job replaces {', '.join(newer)}, which ran here since; DVC's run cache keeps them")
        _pull(workspace, stages)
    return []


def _pull(workspace: Workspace, stages: dict[str, object]) -> None:
    before, pulled = locked_stages(workspace), False
    try:
        write_lock(workspace, before | stages)
        # No output is touched until all the new ones are here.
        if not call_dvc(workspace, "fetch", *stages):
            pulled = not call_dvc(workspace, "checkout", *stages)
    finally:
        if not pulled:
            write_lock(workspace, before)
            if replaced := [name for name in stages if name in before]:
                call_dvc(workspace, "checkout", "--quiet", *replaced)
    if not pulled:
        raise ResourceError(
            "the job succeeded, but DVC can't pull its results; fix what it says above, "
            "then run `viscoref attach`"
        )
