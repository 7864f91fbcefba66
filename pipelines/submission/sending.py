"""Uploading what a job needs to where the cluster can read it."""

import os
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from viscoref.core.errors import ResourceError, SettingsError
from viscoref.core.files import value_digest
from viscoref.core.outputs import close_folder, hidden_rights_within
from viscoref.core.own_code import own_code_paths, own_systems
from viscoref.core.paths import SUBMITTED_DATA, Submitter, Workspace
from viscoref.core.profiles import TEMPLATE_FOLDER, template_file
from viscoref.core.progress import say
from viscoref.core.provenance import git_tags
from viscoref.core.settings import relative_paths
from viscoref.core.source_code import source_folders
from viscoref.corpora.catalog import walk
from viscoref.pipelines.runtime.dvc import call_dvc, set_local_config
from viscoref.pipelines.runtime.storage import Storage, transfer_all
from viscoref.pipelines.submission.ticket import Area, Ticket, remote_marker, require_plugin
from viscoref.pipelines.submission.tracked import dvc_repo, loose_files, planned_stages

_REMOTE = "viscoref-storage"
_TEXTS = ("dvc.yaml", "dvc.lock", "params.yaml", ".dvcignore")
# The rest of a remote's settings may be credentials, which the cluster has to have itself.
_REMOTE_SETTINGS = ("url", "endpointurl", "region", "sse", "sse_kms_key_id", "account_name", "projectname")
_FORWARDED_VARIABLES = (
    "MLFLOW_TRACKING_URI",
    "VISCOREF_BEAM_OPTIONS",
    "VISCOREF_CORES",
    "VISCOREF_GPUS",
    "VISCOREF_WAIT_SECONDS",
    "VISCOREF_WORKERS",
)


def send_workspace(
    workspace: Workspace,
    targets: list[str],
    force: bool,
    storage: Storage,
    area: Area,
    rehearse: bool = False,
) -> Ticket:
    root, folder = workspace.root, workspace.settings.acquire.folder
    stored = area.files.sizes()  # first, so that storage that can't be reached fails here and not within DVC
    if area.storage.folder and (hidden := hidden_rights_within(workspace.data)):
        close_folder(area.storage.folder, hidden)
        storage = area.storage  # for the remote, which other workspaces would otherwise share
    remote = _remote(workspace, storage)
    environment = {name: os.environ[name] for name in _FORWARDED_VARIABLES if os.environ.get(name)}
    for name, address in (("DVC's remote", remote["url"]), *environment.items()):
        if re.search(r"://[^/@\s]*:[^/@\s]*@", address):
            raise SettingsError(
                f"{name} has a password, which a job would store; set it on the cluster instead"
            )
    if marker := remote_marker(remote, workspace.key):
        marker.write(b"")
    models = _model_paths(workspace)
    # A rehearsal pushes nothing, so it sends these as it does any other model.
    named_outputs = sorted(name for name in models if Path(name).parts[:1] == ("outputs",) and not rehearse)
    with dvc_repo(root) as repo:
        planned_stages(repo, targets)  # finds a wrong target
        files = {name: root / name for name in loose_files(repo, except_for=folder) - set(_TEXTS)}
        data = next((one for one in repo.index.deps if one.def_path == folder), None)
        if data:
            data.save()
    files |= {f"{SUBMITTED_DATA}/{path.relative_to(workspace.data)}": path for path in walk(workspace.data)}
    for path in (root / name for name in models.difference(named_outputs)):
        files |= {one.relative_to(root).as_posix(): one for one in (walk(path) if path.is_dir() else [path])}
    if not rehearse and (root / "dvc.lock").exists() and call_dvc(workspace, "push", "--quiet", "dvc.yaml"):
        raise ResourceError(f"DVC can't push to {remote['url']}; check that remote and its credentials")
    return Ticket(
        targets,
        force,
        {name: (root / name).read_text(encoding="utf-8") for name in _TEXTS if (root / name).exists()},
        _upload(files, area.files, stored),
        data and data.dumpd(),
        named_outputs,
        remote,
        environment,
        asdict(Submitter(str(root), workspace.key, git_tags(root))),
        rehearse,
    )


def copy_package(folder: Path) -> Path:
    """Copy viscoref's code into `folder`, laid out as a wheel installs it, and return the package's path."""
    for name, source in source_folders().items():
        if not (target := folder.joinpath(*name.split("."))).exists():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    if not (template := folder / "viscoref" / TEMPLATE_FOLDER).exists():  # a checkout; runs are named by it
        template.mkdir()
        shutil.copy(template_file("params.yaml"), template)
    return folder / "viscoref"


def _remote(workspace: Workspace, storage: Storage) -> dict[str, Any]:
    """Return the settings of DVC's default remote. A workspace without a remote gets one in the storage."""
    with dvc_repo(workspace.root) as repo:
        name, remotes = repo.config["core"].get("remote", _REMOTE), repo.config["remote"]
    own = dict(remotes.get(name, {})) | ({"url": (storage / "dvc").uri} if name == _REMOTE else {})
    if "url" not in own:
        raise SettingsError(f"DVC's default remote {name} isn't defined; add it with `dvc remote add`")
    require_plugin(own, "this machine")
    if name == _REMOTE and remotes.get(name, {}).get("url") != own["url"]:
        set_local_config(workspace, f'remote "{name}"', {"url": own["url"]})
        set_local_config(workspace, "core", {"remote": name})
        say(f"DVC's remote is now {own['url']}, in .dvc/config.local")
    return {key: own[key] for key in _REMOTE_SETTINGS if key in own}


def _model_paths(workspace: Workspace) -> set[str]:
    settings, root = workspace.settings, workspace.root
    sections = [settings.analyse, settings.detect, *map(settings.coref_variant, settings.run.coref)]
    sections += map(settings.dialog_variant, settings.run.dialog)
    names = {name for section in sections for name in relative_paths(section, root)}
    names |= {path.name for system in own_systems(settings) for path in own_code_paths(system, root)}
    for name in names:
        if ".." in Path(name).parts:
            raise SettingsError(
                f"params.yaml: {name} is outside the workspace, and can't be sent; link it into the "
                "workspace, or give the absolute path that it has on the cluster"
            )
    return names


def _upload(files: dict[str, Path], storage: Storage, stored: dict[str, int]) -> dict[str, str]:
    """Upload the changed files, remove unused ones, and return each file's name in the storage.

    Files are compared by size and modification time, which saves reading all the pictures.
    """
    stats = {place: path.stat() for place, path in files.items()}
    names = {place: value_digest(place, stat.st_size, stat.st_mtime_ns)[:32] for place, stat in stats.items()}
    missing = [place for place in files if stored.get(names[place]) != stats[place].st_size]
    megabytes = sum(stats[place].st_size for place in missing) / 1e6
    say(f"sending {len(missing):,} of {len(files):,} files ({megabytes:,.1f} MB)")
    transfer_all(lambda place: (storage / names[place]).put(files[place]), missing)
    transfer_all(lambda name: (storage / name).remove(), stored.keys() - names.values())
    return names
