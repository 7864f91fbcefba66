"""`viscoref submit`, `attach`, `stop` and `clean`."""

import os
import time
from typing import TYPE_CHECKING, Annotated

import typer

from viscoref.cli.console import out
from viscoref.cli.rehearsal import RehearseFlag, check_whole_run, print_projections
from viscoref.core.errors import InputError, ResourceError, SettingsError
from viscoref.core.progress import stderr

if TYPE_CHECKING:
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.submission.client import Submission

_RetrainingFlag = Annotated[bool, typer.Option("--for-retraining", hidden=True)]


def submit(
    stages: Annotated[list[str] | None, typer.Argument(help="Run only these, and what they need.")] = None,
    address: Annotated[
        str | None,
        typer.Option(
            envvar=["RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"],
            help="Ray's dashboard, as http://HEAD:8265. By default the last job's.",
        ),
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(
            envvar="VISCOREF_STORAGE",
            help="A folder, s3://… or gs://… that you and all nodes share. By default the last job's.",
        ),
    ] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="GPUs to use. By default all.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Detectors, and training workers.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="End once the cluster has the job.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Run stages that are up to date too.")] = False,
    rehearse: RehearseFlag = False,
    for_retraining: _RetrainingFlag = False,
) -> None:
    """Run the stages that are out of date on a Ray cluster, and bring their results here."""
    if rehearse:
        check_whole_run(stages, force)
    workspace = _workspace()
    from viscoref.core.resources import asked_resources
    from viscoref.pipelines.runtime.storage import Storage
    from viscoref.pipelines.submission import client
    from viscoref.workspace.doctor import examine_data
    from viscoref.workspace.running import prepare

    if latest := client.Submission.latest(workspace):
        address, storage = address or latest.address, storage or latest.storage
    if not address or not storage:
        raise SettingsError("a first job needs --address and --storage; docs/cluster.md explains them")
    for name, count in (("VISCOREF_GPUS", gpus), ("VISCOREF_WORKERS", workers)):
        if count is not None:
            os.environ[name] = str(count)
    asked_resources()
    for finding in examine_data(workspace):
        if finding.status == "error" and not stages:
            raise InputError(finding.message)
    if not rehearse:
        prepare(workspace)
    submission = client.submit(
        workspace, stages or [], address, Storage.at(storage), force, rehearse, for_retraining
    )
    out.print(f"Submitted {submission.job}.")
    if detach:
        out.print("`viscoref attach` follows it and fetches its results; `viscoref stop` stops it.")
    else:
        _follow(workspace, submission)


def attach() -> None:
    """Follow the workspace's latest job to its end, and bring its results here."""
    workspace = _workspace()
    _follow(workspace, _latest(workspace))


def stop(for_retraining: _RetrainingFlag = False) -> None:
    """Stop the workspace's latest job. The next one goes on from where it got to."""
    submission = _latest(_workspace())
    if for_retraining and not submission.is_for_retraining:
        return
    from viscoref.pipelines.submission.jobs_api import Jobs

    jobs = Jobs(submission.address)
    if running := jobs.is_running(submission.job):
        jobs.stop(submission.job)
    out.print(f"{submission.job} {'is stopped' if running else 'was not running'}.")


def clean(
    everything: Annotated[bool, typer.Option("--all", help="Also work that a run would go on with.")] = False,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Instead, all that the workspace's jobs left in their storage.")
    ] = False,
) -> None:
    """Remove the unfinished work that no longer matches the settings, data or code. Outputs stay."""
    workspace = _workspace()
    from viscoref.workspace.cleaning import clear_work

    removed = (
        [_clear_area(_latest(workspace), everything)] if cluster else list(clear_work(workspace, everything))
    )
    for name, size in removed:
        out.print(f"Removed {name} ({size / 1e6:,.1f} MB).")
    if not removed:
        out.print("Nothing to remove.")


def _workspace() -> "Workspace":
    from viscoref.core.paths import Workspace

    # Before Ray is imported. Its client sends no token otherwise.
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    return Workspace.find()


def _latest(workspace: "Workspace") -> "Submission":
    from viscoref.pipelines.submission.client import Submission

    if not (submission := Submission.latest(workspace)):
        raise InputError(f"no job was submitted from {workspace.root}; start one with `viscoref submit`")
    return submission


def _follow(workspace: "Workspace", submission: "Submission") -> None:
    from viscoref.cli.summary import print_summary
    from viscoref.pipelines.submission import client

    started = time.monotonic()
    try:
        projections = client.attach(workspace, submission)
    except KeyboardInterrupt:
        stderr.print("\nDetached. `viscoref attach` follows the job again; `viscoref stop` stops it.")
        raise
    if projections:
        print_projections(projections)
    else:
        print_summary(workspace, time.monotonic() - started)


def _clear_area(submission: "Submission", regardless: bool) -> tuple[str, int]:
    area, running = submission.area.storage, submission.is_running()
    if running is None and not regardless and submission.area.result(submission.job).read() is None:
        raise ResourceError(
            f"{submission.address} doesn't answer, and its job may be running; add --all if it is not"
        )
    if running:
        raise ResourceError(f"the job {submission.job} is still running; `viscoref stop` it first")
    size = 0
    # Not jobs/, from which `attach` may yet fetch the results.
    for part in ("files", "work", "copies"):
        size += sum((area / part).sizes().values())
        (area / part).remove()
    return area.uri, size
