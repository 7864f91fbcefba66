"""Making a workspace from the checkout's own DAG and settings, which the wheel carries."""

import shutil
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from viscoref.core.errors import InputError, SettingsError
from viscoref.core.paths import CODE_STAGE, Workspace
from viscoref.core.provenance import git, is_under_git
from viscoref.corpora.catalog import Catalog
from viscoref.pipelines.runtime.dvc import tell_dvc_about_git

PROFILES = ("demo", "quick", "chats", "cpu", "full")
_COPIED = (".dvcignore", ".dvc/config", ".dvc/.gitignore")
_IGNORED = ("/.viscoref/", "/outputs/", "/surveys/", "/dvc_plots/", "/data/*", "!/data/README.md")


def create_workspace(root: Path, profile: str, data: Path | None) -> Workspace:
    if profile not in PROFILES:
        raise SettingsError(f"there is no profile {profile!r}; use one of {', '.join(PROFILES)}")
    for name in ("dvc.yaml", "params.yaml", *_COPIED):
        if (root / name).exists():
            raise InputError(f"{root} already has {name}; choose a new folder")
    yaml, template = _yaml(), _template()
    params = yaml.load(template / "params.yaml")
    if profile != "demo":
        _merge(
            params,
            YAML(typ="safe").load((files("viscoref.workspace.profiles") / f"{profile}.yaml").read_text()),
        )
    if data is not None:
        _merge(params, {"acquire": {"source": "folder", "folder": _data_folder(root, data)}})

    for name in (*_COPIED, "data/README.md"):
        if not (root / name).exists():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(template / name, root / name)
    yaml.dump(params, root / "params.yaml")
    yaml.dump(_without_source(yaml.load(template / "dvc.yaml")), root / "dvc.yaml")
    with (root / ".gitignore").open("a") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + "".join(f"{line}\n" for line in _IGNORED))
    _put_under_git(root)
    workspace = Workspace.at(root)
    tell_dvc_about_git(workspace)
    return workspace


def _template() -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / "_template" if (package / "_template").is_dir() else package.parent


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 110, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def _merge(params: Any, changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, Mapping) and params.get(name):
            _merge(params[name], value)
        else:
            params[name] = value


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


def _without_source(dag: Any) -> Any:
    """Remove the DAG's source dependencies. A workspace has none, and upgrading shouldn't rerun it."""
    del dag["stages"][CODE_STAGE]
    dag["stages"].ca.comment = dag.ca.items["stages"][3] = None
    for name, entry in dag["stages"].items():
        entry.get("do", entry)["deps"].remove(f"outputs/{CODE_STAGE}/{name}")
    return dag


def _put_under_git(root: Path) -> None:
    """Make a repository with the first commit that `dvc exp` needs, unless `root` is already in one."""
    if is_under_git(root) or git(root, "init") is None:
        return
    unnamed = not (git(root, "config", "user.name") and git(root, "config", "user.email"))
    author = ("-c", "user.name=viscoref", "-c", "user.email=viscoref@localhost") if unnamed else ()
    git(root, "add", "dvc.yaml", "params.yaml", ".gitignore", "data/README.md", *_COPIED)
    git(root, *author, "commit", "--message", "Start a viscoref workspace")
