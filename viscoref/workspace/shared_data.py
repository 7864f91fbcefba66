"""Putting the data folder under DVC in a workspace that has a remote, so that `dvc push` sends it.

Any other workspace is spared the second copy, and a `dvc checkout` that changes its user's files.
"""

from configobj import ConfigObj

from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.core.provenance import git
from viscoref.pipelines.runtime.dvc import call_dvc


def track_data(workspace: Workspace) -> None:
    root, data = workspace.root, workspace.data
    # Not config.local, in which `submit` names a remote for its own use.
    has_remote = any("remote " in name for name in ConfigObj(str(root / ".dvc/config"), encoding="utf-8"))
    if not (has_remote and data.is_dir() and data.resolve().is_relative_to(root)):
        return
    in_git = git(data, "ls-files") or ""
    # DVC would replace a link with a copy.
    if in_git not in ("", "README.md") or any(path.is_symlink() for path in (data, *data.rglob("*"))):
        return
    if in_git:
        git(data, "rm", "--cached", "README.md")
    if call_dvc(workspace, "add", "--quiet", "--no-relink", str(data.relative_to(root))):
        warn(f"`dvc push` won't send {data}; `dvc add {data.relative_to(root)}` says why")
