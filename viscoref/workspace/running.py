"""Running the DAG on this machine."""

from collections.abc import Sequence
from copy import deepcopy

from viscoref.core.paths import Workspace
from viscoref.core.progress import say, warn
from viscoref.core.settings import TASKS
from viscoref.pipelines.data.sources import wanted_corpora
from viscoref.pipelines.runtime.dvc import (
    call_dvc,
    dvc_targets,
    recorded_outputs,
    run_lock,
    tell_dvc_about_git,
)
from viscoref.pipelines.runtime.unwatched_inputs import outdate_changed_stages
from viscoref.workspace.migrating import migrate
from viscoref.workspace.privacy import hide_results
from viscoref.workspace.shared_data import track_data
from viscoref.workspace.template import add_key, read_yaml, write_yaml


def prepare(workspace: Workspace) -> None:
    """Give the workspace's files all that DVC will look for in them."""
    with run_lock(workspace):
        tell_dvc_about_git(workspace)
        hide_results(workspace)
        migrate(workspace)
        _write_out_variants(workspace)
        track_data(workspace)


def _write_out_variants(workspace: Workspace) -> None:
    """Copy each listed built-in variant into params.yaml, with the settings that only its system has."""
    settings, path = workspace.settings, workspace.root / "params.yaml"
    params = read_yaml(path)
    absent = [
        (task, name)
        for task in TASKS
        for name in settings.enabled(task)
        if name not in params["variants"][task]
    ]
    for task, name in absent:
        values, changes = settings.variant(task, name).model_dump(), settings.changes(task, name)
        own = {key: value for key, value in values.items() if key not in params[f"train_{task}"]}
        add_key(params["variants"][task], name, deepcopy(changes | own))
        say(f"the variant {name} is now written out in params.yaml")
    if absent:
        write_yaml(path, params)


def _lacks_a_download(workspace: Workspace) -> bool:
    """If DVC watched the variants for acquire, each change to one would read every picture again."""
    wanted, listed = wanted_corpora(workspace.settings), workspace.output("acquire") / "files.parquet"
    if not (wanted and listed.exists()):
        return False
    from viscoref.corpora.data_files import DATA_FILES

    return bool(
        wanted - {one.name.rpartition("/")[2] for one in DATA_FILES.read(listed) if one.kind == "corpus"}
    )


def reproduce(workspace: Workspace, stages: Sequence[str] = (), force: bool = False) -> int:
    """Run `dvc repro` and return its exit status. Its output goes to stderr."""
    prepare(workspace)
    targets = dvc_targets(workspace, stages)
    with run_lock(workspace):
        existing = [path for path in recorded_outputs(workspace) if (workspace.root / path).exists()]
        status, flags = 0, outdate_changed_stages(workspace) + ["--force"] * force
        # DVC doesn't look into linked folders, so it can't tell whether they have changed.
        has_links = any(path.is_symlink() and path.is_dir() for path in workspace.data.rglob("*"))
        if has_links or _lacks_a_download(workspace):
            status = call_dvc(workspace, "repro", "--force", "acquire")
        status = status or call_dvc(workspace, "repro", *targets, *flags, afresh=force)
        # DVC removes a stage's outputs before it runs it. This brings the last good ones back.
        lost = [path for path in existing if status and not (workspace.root / path).exists()]
        if lost and call_dvc(workspace, "checkout", "--quiet", *lost):
            warn(f"the earlier outputs were not restored; try `dvc checkout {' '.join(lost)}`")
    return status
