"""A workspace's results are as private as its data."""

from viscoref.core.outputs import close_folder, hidden_rights_within
from viscoref.core.paths import Workspace


def hide_results(workspace: Workspace) -> None:
    if not (hidden := hidden_rights_within(workspace.data)):
        return
    for folder in (workspace.output(""), workspace.state, workspace.root / ".dvc"):
        close_folder(folder, hidden)
    from viscoref.pipelines.runtime.storage import shared_storage  # loads Arrow

    # A job's part of the storage is its submitter's to close.
    if not workspace.submitter and (storage := shared_storage(workspace)) and storage.folder:
        close_folder(storage.folder, hidden)
