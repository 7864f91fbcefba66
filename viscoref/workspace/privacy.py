"""A workspace's results are as private as its data."""

import stat
from contextlib import suppress

from viscoref.core.outputs import hidden_rights
from viscoref.core.paths import Workspace


def hide_results(workspace: Workspace) -> None:
    """Closing the folders also covers what is in them already, and what DVC writes when it is run alone."""
    data = workspace.data
    if hidden := hidden_rights([data, *(one for one in data.rglob("*") if not one.name.startswith("."))]):
        for folder in (workspace.output(""), workspace.state, workspace.root / ".dvc"):
            folder.mkdir(0o777 & ~hidden, exist_ok=True)
            with suppress(PermissionError):  # a file system that has no rights
                folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~hidden)
