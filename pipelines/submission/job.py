"""What runs on the cluster's head: rebuild the workspace, and reproduce and push its stages one by one."""

import json
import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from configobj import ConfigObj
from ruamel.yaml import YAML

from viscoref.core.errors import ResourceError, SettingsError, first_line
from viscoref.core.files import cache_folder, read_json, remove, value_digest, write_json
from viscoref.core.outputs import close_folder
from viscoref.core.paths import PUBLISHED_FILE, SUBMITTER_FILE, Workspace
from viscoref.core.progress import counted, errors_as_one_line, say
from viscoref.core.resources import lift_a_ray_jobs_thread_limit
from viscoref.pipelines.rehearsal.rehearsing import rehearse
from viscoref.pipelines.runtime.cluster import check_gpu_nodes, plan_workers, ray_cluster
from viscoref.pipelines.runtime.dvc import locked_stages, run_lock, write_lock
from viscoref.pipelines.runtime.storage import Storage, jobs_area, note_submitted_files, transfer_all
from viscoref.pipelines.runtime.unwatched_inputs import changed_stages
from viscoref.pipelines.runtime.work_folders import remove_published_work
from viscoref.pipelines.submission.ticket import Area, Ticket, remote_marker, require_plugin
from viscoref.pipelines.submission.tracked import dvc_repo, loose_files, planned_stages


def run(storage: Storage, workspace_key: str, job: str) -> None:
    area = Area(jobs_area(storage, workspace_key))
    ticket = Ticket.load(area.ticket(job))
    # Kept between jobs, so that the next one fetches only what has changed.
    workspace = Workspace.at(cache_folder() / "jobs" / value_digest(area.storage.uri)[:16])
    os.environ.update(ticket.environment, VISCOREF_STORAGE=storage.uri)
    lift_a_ray_jobs_thread_limit()
    if (marker := remote_marker(ticket.remote, workspace_key)) and marker.read() is None:
        raise SettingsError(
            f"the cluster doesn't see DVC's remote {ticket.remote['url']}; make a shared one the default"
        )
    require_plugin(ticket.remote, "the cluster's head")
    close_folder(workspace.root, 0o077)  # the data may be private
    _check_cluster(workspace)
    with run_lock(workspace):
        os.chdir(workspace.root)
        _rebuild(workspace, ticket, area)
        if ticket.rehearse:
            _try_remote(workspace, job)
            projections = list(map(asdict, rehearse(workspace)))
            area.result(job).write(json.dumps({"format": 1, "stages": projections}).encode())
            return
        if ticket.force or area.forced.read() is not None:
            _forget_results(workspace, ticket, area)
        stages = _reproduce(workspace, ticket, area)
        area.forced.remove()
        locked = locked_stages(workspace)
        area.result(job).write(
            json.dumps({"format": 1, "stages": {one: locked[one] for one in stages}}).encode()
        )


def _try_remote(workspace: Workspace, job: str) -> None:
    with dvc_repo(workspace.root) as repo:
        remote = repo.cloud.get_remote()
        trial = remote.fs.join(remote.path, f".{job}")
        try:
            remote.fs.makedirs(remote.path, exist_ok=True)
            remote.fs.put_file(str(workspace.root / "dvc.yaml"), trial)
            remote.fs.rm_file(trial)
        except Exception as error:  # each of DVC's plugins raises its own library's
            raise ResourceError(
                f"the cluster can't write to DVC's remote ({first_line(error)}); check its rights and the "
                "head's credentials"
            ) from error


def _forget_results(workspace: Workspace, ticket: Ticket, area: Area) -> None:
    """Make DVC forget the results from before a forced job. Stages that the job finished stay cached."""
    os.environ["VISCOREF_AFRESH"] = "1"
    with dvc_repo(workspace.root) as repo:
        planned, runs = planned_stages(repo, ticket.targets), Path(repo.stage_cache.cache_dir)
    remove(runs)
    if ticket.force:
        area.run_cache.remove()
        area.forced.write(b"")
    write_lock(
        workspace, {name: one for name, one in locked_stages(workspace).items() if name not in planned}
    )


def _reproduce(workspace: Workspace, ticket: Ticket, area: Area) -> list[str]:
    """Run the planned stages and return their names. Each is pushed as it ends, so a later job can resume."""
    remove(workspace.state / PUBLISHED_FILE)
    with dvc_repo(workspace.root) as repo:
        stages, runs = planned_stages(repo, ticket.targets), Path(repo.stage_cache.cache_dir)
        stored = set(area.run_cache.sizes())
        transfer_all(lambda name: (area.run_cache / name).get(runs / name), stored)
        repo.stage_cache.pull = lambda remote: []  # or DVC would add the remote's run cache
        if ticket.named_outputs:
            repo.pull(ticket.named_outputs, force=True, allow_missing=True)
        for stage in stages:
            bring_up_to_date(workspace, repo, stage)
            repo.push(stage)
            for name in Storage.at(runs).sizes().keys() - stored:
                (area.run_cache / name).put(runs / name)
                stored.add(name)
            remove_published_work(workspace)
    return stages


def bring_up_to_date(workspace: Workspace, repo: Any, stage: str) -> None:
    # acquire always runs, because DVC doesn't watch the copy of the data.
    repo.reproduce(stage, single_item=True, force=stage == "acquire", pull=True)
    # Only now is the model here, which the remote or the run cache may have had from other code.
    if stage.startswith("train_") and changed_stages(workspace).get(stage):
        repo.reproduce(stage, single_item=True, force=True)


def _check_cluster(workspace: Workspace) -> None:
    with ray_cluster():
        workers = plan_workers(at_most=sys.maxsize)
        if workers.use_gpu:
            check_gpu_nodes()
    if not workspace.tracking_uri.startswith("http"):
        raise SettingsError(
            "a job needs an MLflow server; set MLFLOW_TRACKING_URI to its address, here or on the cluster"
        )
    from viscoref.pipelines.tracking.runs import Tracker

    Tracker(workspace).experiments()
    devices = "GPUs" if workers.use_gpu else "CPUs"
    say(f"the cluster has room for {counted(workers.count, 'worker')} on {devices}")


def _rebuild(workspace: Workspace, ticket: Ticket, area: Area) -> None:
    root = workspace.root
    write_json(workspace.state / SUBMITTER_FILE, ticket.submitter)
    remove(root / "dvc.lock")
    for name, text in ticket.texts.items():
        (root / name).write_text(text, encoding="utf-8")
    _drop_data_dependency(root / "dvc.yaml")
    (root / ".dvc").mkdir(exist_ok=True)
    core = {"no_scm": "true", "analytics": "false", "check_update": "false", "remote": "shared"}
    config = ConfigObj({"core": core, 'remote "shared"': ticket.remote}, encoding="utf-8")
    config.filename = str(root / ".dvc" / "config")
    config.write()
    _add_command(workspace.state / "bin")
    workspace.data.mkdir(exist_ok=True)

    record = workspace.state / "files.json"
    placed = read_json(record) if record.exists() else {}
    with dvc_repo(root) as repo:
        for place in {*placed, *loose_files(repo)} - {*ticket.files, *ticket.texts}:
            remove(root / place)
    kept = {place: name for place, name in ticket.files.items() if placed.get(place) == name}
    write_json(record, dict.fromkeys(ticket.files) | kept)  # stays valid if the copying is stopped
    missing = [place for place in ticket.files if place not in kept or not (root / place).exists()]
    originals = {root / place: area.files / name for place, name in ticket.files.items()}
    transfer_all(lambda place: originals[root / place].get(root / place), missing)
    write_json(record, ticket.files)
    note_submitted_files(originals, workspace.state / "originals.json")


def _drop_data_dependency(path: Path) -> None:
    dag = YAML().load(path)
    acquire = dag["stages"]["acquire"]
    acquire["deps"] = [one for one in acquire.get("deps", []) if one != "${acquire.folder}"]
    YAML().dump(dag, path)


def _add_command(folder: Path) -> None:
    """Put a `viscoref` script on PATH for dvc.yaml. The cluster has none installed, or another version."""
    folder.mkdir(exist_ok=True)
    (folder / "viscoref").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m viscoref "$@"\n')
    (folder / "viscoref").chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"


if __name__ == "__main__":
    with errors_as_one_line():
        run(Storage.at(sys.argv[1]), *sys.argv[2:])
