"""`viscoref init`, `doctor`, `run` and `ui`."""

import os
import shlex
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from viscoref.cli.console import JsonFlag, out, print_json
from viscoref.cli.ports import listen_on
from viscoref.cli.rehearsal import RehearseFlag, check_whole_run, print_projections
from viscoref.core.errors import InputError, without_passwords
from viscoref.core.progress import warn

_STYLES = {"ok": "green", "untried": "dim", "warning": "yellow", "error": "red"}
_DATA_STAGES = {"acquire", "ingest", "analyse", "select", "options", "detect"}


def init(
    folder: Annotated[Path, typer.Argument(help="The workspace to make.")],
    profile: Annotated[
        str | None,
        typer.Option(
            help="demo, quick, chats, cpu or full. The default is demo, or cpu with --data.",
            show_default=False,
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="A folder of data files and pictures, read in place.")
    ] = None,
) -> None:
    """Make a workspace: the DAG and its settings, with no need of a checkout."""
    from viscoref.cli.summary import command_name
    from viscoref.workspace.creating import create_workspace

    workspace = create_workspace(folder, profile or ("cpu" if data else "demo"), data)
    out.print(
        f"Made {folder} with the {workspace.settings.profile} profile; its settings are in params.yaml."
    )
    out.print(f"Next: cd {shlex.quote(str(folder))} && {command_name(workspace.root)} run")


def doctor(as_json: JsonFlag = False) -> None:
    """Check the settings, data, weights, disk, resources, GPUs and MLflow, and say how to mend each."""
    from viscoref.core.paths import Workspace
    from viscoref.workspace.doctor import examine

    findings = examine(Workspace.find())
    if as_json:
        print_json([vars(finding) for finding in findings])
    else:
        for finding in findings:
            out.print(f"{finding.status:8}", style=_STYLES[finding.status], end="")
            out.print(f"{finding.check:10} {finding.message}")
    raise typer.Exit(any(finding.status == "error" for finding in findings))


def run(
    stages: Annotated[list[str] | None, typer.Argument(help="Run only these, and what they need.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Run stages that are up to date too.")] = False,
    rehearse: RehearseFlag = False,
) -> None:
    """Check the workspace, then run the stages that are out of date."""
    from viscoref.cli.summary import print_summary
    from viscoref.core.paths import Workspace
    from viscoref.core.resources import lift_a_ray_jobs_thread_limit
    from viscoref.pipelines.runtime.stopping import STOPPED_STATUSES
    from viscoref.workspace.doctor import check_cluster_gpus, examine
    from viscoref.workspace.running import reproduce

    if rehearse:
        check_whole_run(stages, force)
    started, workspace = time.monotonic(), Workspace.find()
    only_data = stages and _DATA_STAGES.issuperset(stages)
    for finding in examine(workspace):
        # A stage named alone may not need the file that is missing; if it does, it says so itself.
        is_needless = (stages and finding.check == "data") or (only_data and finding.check == "tracking")
        if finding.status == "error" and not is_needless:
            raise InputError(finding.message)
        if finding.status in ("warning", "error") and finding.check != "files":  # acquire warns of those
            warn(finding.message)
    check_cluster_gpus()
    lift_a_ray_jobs_thread_limit()
    if rehearse:
        from viscoref.pipelines.rehearsal import rehearsing
        from viscoref.pipelines.runtime.dvc import run_lock

        with run_lock(workspace):
            print_projections(rehearsing.rehearse(workspace))
        return
    if status := reproduce(workspace, stages or [], force):
        raise typer.Exit(status if status in STOPPED_STATUSES else 1)
    print_summary(workspace, time.monotonic() - started, has_run_all=not stages)


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on 127.0.0.1.")] = 5000) -> None:
    """Open the workspace's runs in MLflow, for this machine only."""
    from viscoref.core.paths import Workspace
    from viscoref.core.settings import TASKS
    from viscoref.pipelines.tracking.runs import Tracker

    workspace = Workspace.find()
    if workspace.tracking_uri.startswith("http"):
        address = without_passwords(workspace.tracking_uri)
        out.print(f"The runs are on the server that MLFLOW_TRACKING_URI names: {address}")
        return
    if not workspace.mlflow.exists():
        raise InputError(f"{workspace.root} has no runs yet; make some with `viscoref run`")
    listen_on(port).close()
    out.print("MLflow is starting; Ctrl-C stops it. Tick some runs and press Compare:")
    tracker = Tracker(workspace)
    for task in TASKS:
        out.print(f"  {task:7} http://127.0.0.1:{port}{tracker.page(task)}")
    sys.stdout.flush()
    # Its job runner starts several processes that viewing runs has no use for.
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    # Not an argument, because other users can list those, and a database's address may have a password.
    os.environ["MLFLOW_BACKEND_STORE_URI"] = workspace.tracking_uri
    os.chdir(workspace.mlflow)
    server = ["server", "--host", "127.0.0.1", "--port", str(port)]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "mlflow", *server, "--workers", "1"])
