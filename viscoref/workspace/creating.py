"""Making a workspace."""

import shutil
from pathlib import Path

from viscoref.core.errors import InputError, SettingsError
from viscoref.core.paths import ID_FILE, Workspace
from viscoref.core.profiles import PROFILES, merge, profile_changes, template_file
from viscoref.core.provenance import git, is_under_git
from viscoref.corpora.catalog import Catalog
from viscoref.pipelines.runtime.dvc import tell_dvc_about_git
from viscoref.workspace.template import read_yaml, workspace_dag, write_yaml

_COPIED = (".dvcignore", ".dvc/config", ".dvc/.gitignore")
_IGNORED = ("/.viscoref/", "/outputs/", "/surveys/", "/dvc_plots/", "/data/*", "!/data/README.md")


def create_workspace(root: Path, profile: str, data: Path | None) -> Workspace:
    if profile not in PROFILES:
        raise SettingsError(f"there is no profile {profile!r}; use one of {', '.join(PROFILES)}")
    for name in ("dvc.yaml", "params.yaml", *_COPIED):
        if (root / name).exists():
            raise InputError(f"{root} already has {name}; choose a new folder")
    if any(not path.is_dir() for path in (root / "outputs").rglob("*")) or (root / "outputs").is_file():
        raise InputError(
            f"{root} already has files in outputs/, which a run would replace; choose a new folder"
        )
    params = read_yaml(template_file("params.yaml"))
    merge(params, profile_changes(profile))
    if data is not None:
        merge(params, {"acquire": {"source": "folder", "folder": _data_folder(root, data)}})

    for name in (*_COPIED, "data/README.md"):
        if not (root / name).exists():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(template_file(name), root / name)
    write_yaml(root / "params.yaml", params)
    write_yaml(root / "dvc.yaml", workspace_dag())
    with (root / ".gitignore").open("a") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + "".join(f"{line}\n" for line in _IGNORED))
    workspace = Workspace.at(root)
    workspace.ensure_id()
    _put_under_git(root)
    tell_dvc_about_git(workspace)
    return workspace


def _data_folder(root: Path, data: Path) -> str:
    folder, catalog = data.expanduser().resolve(), Catalog()
    if not folder.is_dir():
        raise InputError(f"{data} is not a folder; give --data the folder that holds the data files")
    if root.resolve().is_relative_to(folder):
        raise InputError(f"the workspace can't lie in the data folder {data}; make it somewhere else")
    catalog.add_folder(folder)
    if not catalog.files:
        raise InputError(catalog.why_empty(data))
    return str(folder.relative_to(root.resolve()) if folder.is_relative_to(root.resolve()) else folder)


def _put_under_git(root: Path) -> None:
    """Make a repository with the first commit that `dvc exp` needs, unless `root` is already in one."""
    if is_under_git(root) or git(root, "init") is None:
        return
    unnamed = not (git(root, "config", "user.name") and git(root, "config", "user.email"))
    author = ("-c", "user.name=viscoref", "-c", "user.email=viscoref@localhost") if unnamed else ()
    git(root, "add", "dvc.yaml", "params.yaml", ID_FILE, ".gitignore", "data/README.md", *_COPIED)
    git(root, *author, "commit", "--message", "Start a viscoref workspace")
