"""A stage's earlier output, from which it takes what new dialogs and pictures haven't changed."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from viscoref.core.files import remove
from viscoref.core.manifest import MANIFEST_FILE, read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.pipelines.runtime.dvc import recorded_outputs
from viscoref.pipelines.runtime.recipes import Recipe


def copy_previous_output(
    workspace: Workspace, output: Path, recipes: Sequence[Recipe] | None, folder: Path
) -> None:
    """Make `folder` a copy of `output` if that was made by one of the recipes, and else leave none.

    With None, any recipe will do. DVC removes an output before it runs the stage, but dvc.lock still names
    it in DVC's cache or remote.
    """

    def is_wanted(summary: dict[str, Any]) -> bool:
        return recipes is None or summary.get("recipe") in {recipe.digest for recipe in recipes}

    remove(folder)
    if os.environ.get("VISCOREF_AFRESH"):
        return
    if output.exists() or not output.is_relative_to(workspace.root):
        if (output / MANIFEST_FILE).exists() and is_wanted(read_manifest(output).summary):
            shutil.copytree(output, folder)
        return
    name = output.relative_to(workspace.root).as_posix()
    if name not in recorded_outputs(workspace):
        return
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc_data.index.index import DataIndexDirError

    try:
        tracked = DVCFileSystem(str(workspace.root))
        if is_wanted(json.loads(tracked.read_bytes(f"/{name}/{MANIFEST_FILE}"))["summary"]):
            tracked.get(f"/{name}", str(folder), recursive=True)
    except (OSError, ValueError, KeyError, DvcException, DataIndexDirError) as error:
        remove(folder)
        warn(f"DVC can't give the earlier {name} ({type(error).__name__}), so all of it is made anew")
