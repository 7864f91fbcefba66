"""The scores of `dvc exp`'s experiments, which are in DVC's cache."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from ruamel.yaml import YAML

from viscoref.core.errors import InputError
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.core.provenance import commit_of
from viscoref.core.settings import Task
from viscoref.pipelines.evaluation.results import Result, results
from viscoref.pipelines.runtime.dvc import locked_stages
from viscoref.pipelines.submission.tracked import dvc_repo


def copy_experiments(workspace: Workspace, scratch: Path) -> dict[str, Workspace]:
    """Those that `dvc exp show` lists, oldest first, each with only its settings and evaluations."""
    with dvc_repo(workspace.root) as repo:
        listed = repo.experiments.ls().values() if commit_of(workspace.root) else []
        dated = [(repo.scm.resolve_commit(sha).commit_time, name, sha) for one in listed for name, sha in one]
    if not dated:
        raise InputError("this commit has no experiments; make one with `dvc exp run -S SETTING=VALUE`")
    copies = {}
    for _, name, commit in sorted(dated):
        try:
            _copy(DVCFileSystem(str(workspace.root), rev=commit), scratch / name)
            copies[name] = Workspace.at(scratch / name)
        except (DvcException, FileNotFoundError):
            warn(f"DVC's cache lacks the scores of {name}; fetch them with `dvc exp pull`, or run it again")
    return copies


def with_experiments(own: list[Result], experiments: Mapping[str, Workspace], task: Task) -> list[Result]:
    """The experiments' variants and then the workspace's `own`, with each evaluation only once."""
    found = []
    for name, experiment in experiments.items():
        stages, params = locked_stages(experiment), YAML(typ="safe").load(experiment.root / "params.yaml")
        for one in results(experiment, task):
            if one.system not in experiment.settings.enabled(task):
                continue  # the baseline
            if _is_current(stages.get(f"evaluate_{task}@{one.system}"), stages, params):
                found.append(replace(one, system=f"{name}:{one.system}"))
            else:
                warn(f"{name} stopped before evaluate_{task}@{one.system}, and so has no scores of that")
    first: dict[tuple[str, ...], Result] = {}
    for one in (*found, *own):
        digests = (read_manifest(folder).digest for folder in one.folders)
        first.setdefault((one.system.rpartition(":")[2], *digests), one)
    return list(first.values())


def _copy(files: Any, target: Path) -> None:
    scored = (name for stage in ("evaluate", "seeds") for name in files.find(f"outputs/{stage}"))
    wanted = [name for name in scored if name.endswith(".json") and "/train_" not in name]
    for name in ("params.yaml", "dvc.lock", *wanted):
        (target / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        (target / name.lstrip("/")).write_bytes(files.read_bytes(name))


def _is_current(stage: Any, stages: Mapping[str, Any], params: Any) -> bool:
    """Whether a stage in dvc.lock, and all before it, ran with these settings. If not, it is inherited."""
    if stage is None:
        return False
    for key, value in stage.get("params", {}).get("params.yaml", {}).items():
        if reduce(lambda section, name: section.get(name, {}), key.split("."), params) != value:
            return False
    made = {output["path"]: (output["md5"], one) for one in stages.values() for output in one["outs"]}
    return all(
        made[one["path"]][0] == one["md5"] and _is_current(made[one["path"]][1], stages, params)
        for one in stage.get("deps", [])
        if one["path"] in made
    )
