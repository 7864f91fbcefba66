"""Mending the embedded MLflow store of a workspace that was moved or copied.

MLflow records absolute addresses for artifacts, and its API has no call that changes them. So this one module
writes to its tables.
"""

import sqlite3
from contextlib import closing

from mlflow import MlflowClient
from mlflow.entities import ViewType

from viscoref.core.errors import ResourceError
from viscoref.core.paths import Workspace

_ADDRESS_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_workspace(workspace: Workspace, client: MlflowClient) -> None:
    """Make the store point to the artifacts that lie beside it, if it points to another workspace's."""
    store, artifacts = workspace.mlflow_store, workspace.mlflow / "artifacts"
    if workspace.tracking_uri != f"sqlite:///{store}":
        return
    here, inside = f"{artifacts.as_uri()}/", f"/{artifacts.relative_to(workspace.home).as_posix()}/"
    places = (one.artifact_location.rpartition(inside) for one in client.search_experiments(ViewType.ALL))
    for earlier in {root + inside for root, found, _ in places if found} - {here}:
        try:
            with closing(sqlite3.connect(store, timeout=30)) as connection, connection:  # one transaction
                for table, column in _ADDRESS_COLUMNS:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:earlier) + 1) "
                        f"WHERE substr({column}, 1, length(:earlier)) = :earlier",
                        {"here": here, "earlier": earlier},
                    )
        except sqlite3.Error as error:
            raise ResourceError(
                f"the workspace was moved or copied, and {store} can't be updated ({error}); make it "
                "writable, or name a model's folder with --model"
            ) from error
