"""Running the DAG on this machine."""

from collections.abc import Sequence

from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.pipelines.runtime.dvc import (
    add_seeds_stage,
    call_dvc,
    dvc_targets,
    recorded_outputs,
    run_lock,
    tell_dvc_about_git,
)
from viscoref.workspace.edited_code import outdate_edited_systems


def reproduce(workspace: Workspace, stages: Sequence[str] = (), force: bool = False) -> int:
    """Run `dvc repro` and return its exit status. Its output goes to stderr."""
    add_seeds_stage(workspace)
    targets = dvc_targets(workspace, stages)
    with run_lock(workspace):
        tell_dvc_about_git(workspace)
        existing = [path for path in recorded_outputs(workspace) if (workspace.root / path).exists()]
        status, flags = 0, outdate_edited_systems(workspace) + ["--force"] * force
        # DVC doesn't look into linked folders, so it can't tell whether they have changed.
        if any(path.is_symlink() and path.is_dir() for path in workspace.data.rglob("*")):
            status = call_dvc(workspace, "repro", "--force", "acquire")
        status = status or call_dvc(workspace, "repro", *targets, *flags, afresh=force)
        # DVC removes a stage's outputs before it runs it. This brings the last good ones back.
        lost = [path for path in existing if status and not (workspace.root / path).exists()]
        if lost and call_dvc(workspace, "checkout", "--quiet", *lost):
            warn(f"the earlier outputs were not restored; try `dvc checkout {' '.join(lost)}`")
    return status
