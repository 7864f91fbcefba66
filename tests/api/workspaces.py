import shutil

from viscoref.core.paths import Workspace


def twin_of(workspace, root):
    """A workspace with the same settings and outputs, no data of its own, and an empty MLflow store."""
    shutil.copytree(workspace.root / "outputs", root / "outputs")
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(workspace.root / name, root)
    (root / "data").mkdir()
    return Workspace.at(root)
