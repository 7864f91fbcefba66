"""Bringing a workspace's dvc.yaml, params.yaml and dvc.lock up to today's format.

No change is listed here. params.yaml gets whatever settings the template has gained, with their defaults, and
dvc.yaml whatever differs between the template and the released DAG that it was copied from. dvc.lock gets the
same changes, so that a stage is out of date afterwards only if it was before.
"""

import logging
from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from viscoref.core.errors import InputError
from viscoref.core.params import PARAMS_FORMAT, Settings
from viscoref.core.paths import Workspace
from viscoref.core.profiles import template_file
from viscoref.core.progress import say
from viscoref.core.settings import FORMER_SETTINGS
from viscoref.pipelines.runtime.dvc import locked_stages, stages_in, write_lock
from viscoref.workspace.template import (
    add_key,
    comment_on,
    read_yaml,
    workspace_dag,
    write_yaml,
)

# The lists of a stage in dvc.yaml that each part of its entry in dvc.lock covers.
# Outputs come before dependencies, because a new output may be another stage's new dependency.
_PARTS = {"params": ["params"], "outs": ["outs", "metrics", "plots"], "deps": ["deps"]}

Values = dict[str, dict[str, Any]]  # by section, or by stage


def migrate(workspace: Workspace) -> None:
    dag_path, params_path = workspace.root / "dvc.yaml", workspace.root / "params.yaml"
    before, dag, today = stages_in(dag_path), read_yaml(dag_path), workspace_dag()
    if _format(dag) > _format(today):
        raise InputError(f"{dag_path} has format {_format(dag)}, from a later release; upgrade viscoref")
    if (_format(dag), workspace.settings.format) == (_format(today), PARAMS_FORMAT):
        return
    params = read_yaml(params_path)
    added = _complete_params(params, workspace.settings)
    if _format(dag) < _format(today):
        _merge_stages(dag["stages"], today["stages"])
        dag.insert(0, "vars", [*today["vars"], *dag.pop("vars", [])])
    # The lock goes first. If this is stopped, the other two are still old, and it is all done again.
    if lock := locked_stages(workspace):
        _add_to_lock(workspace, lock, before, dag["stages"], added)
        write_lock(workspace, lock)
    write_yaml(params_path, params)
    write_yaml(dag_path, dag)
    say("dvc.yaml, params.yaml and dvc.lock now have this release's format; your settings and results stay")


def _format(dag: Any) -> int:
    formats = (
        one["dag_format"] for one in dag.get("vars", []) if isinstance(one, dict) and "dag_format" in one
    )
    return int(next(formats, 1))


def _complete_params(params: Any, settings: Settings) -> Values:
    """Write out, and return, the defaults that the file relied on."""
    added: Values = {}
    for section, template in read_yaml(template_file("params.yaml")).items():
        if isinstance(template, dict) and section in params:
            values = getattr(settings, section).model_dump()
            written = {FORMER_SETTINGS.get(name, name) for name in params[section]}
            added[section] = {name: values[name] for name in template if name in values.keys() - written}
            for name, value in added[section].items():
                add_key(params[section], name, value, comment_on(template, name).partition("\n")[0] or None)
    params["format"] = PARAMS_FORMAT
    return added


def _merge_stages(stages: Any, today: Any) -> None:
    """Apply what has changed since the release. Whatever the user added, edited or removed stays so."""
    releases = read_yaml(Path(__file__).with_name("released_dags.yaml")).values()
    released = max(releases, key=lambda dag: sum(_same(_body(stages, name), dag[name]) for name in dag))
    for name in today:
        if name in stages:
            _merge_stage(_body(stages, name), _body(released, name), _body(today, name))
        elif name not in released:
            stages[name] = deepcopy(today[name])


def _same(stage: Any, released: Any) -> int:
    return sum(stage.get(key) == released[key] for key in released)


def _merge_stage(stage: Any, released: Any, today: Any) -> None:
    for part, keys in _PARTS.items():
        for key in keys:
            for item in released.get(key, []):
                if item in stage.get(key, []) and item not in today.get(key, []):
                    stage[key].remove(item)
                    if not stage[key]:
                        del stage[key]
        kept = list(_names(stage, part))
        for key in keys:
            for item in today.get(key, []):
                if item not in released.get(key, []) and not any(map(Path(_name(item)).is_relative_to, kept)):
                    stage.setdefault(key, []).append(item)


def _add_to_lock(workspace: Workspace, lock: Values, before: Any, after: Any, added: Values) -> None:
    """Also for the variants that are switched off, which `dvc commit` wouldn't see."""
    if "report" in lock and "seeds" in after.keys() - before.keys() and workspace.settings.run.seeds == 1:
        lock["seeds"] = {"cmd": after["seeds"]["cmd"]}  # with one seed, it has nothing to do
    for part, (address, entry) in product(_PARTS, lock.items()):
        stage, _, variant = address.partition("@")
        old, new = (
            {name.replace("${item}", variant) for name in _names(_body(dag, stage), part)}
            for dag in (before, after)
        )
        if part == "params":
            _lock_params(entry, old, new, added, workspace)
            continue
        kept = [one for one in entry.get(part, []) if one["path"] not in old - new]
        for path in sorted(new - old - {one["path"] for one in kept}):
            kept += _hashed(workspace, path, lock, is_output=part == "outs")
        entry[part] = kept


def _lock_params(entry: Any, old: set[str], new: set[str], added: Values, workspace: Workspace) -> None:
    locked = entry.get("params", {}).get("params.yaml", {})
    for name in old - new:
        locked.pop(name, None)
    for name in new - old:
        values = YAML(typ="safe").load(workspace.root / "params.yaml")
        locked[name] = reduce(lambda section, key: section.get(key, {}), name.split("."), values)
    for section in locked.keys() & added.keys():
        locked[section] = added[section] | locked[section]
    if locked:
        entry.setdefault("params", {})["params.yaml"] = locked


def _hashed(workspace: Workspace, path: str, lock: Values, is_output: bool) -> list[dict[str, Any]]:
    """The path's record for dvc.lock. If there can be none, the list is empty, and the stage has to run."""
    from dvc.output import Output
    from dvc.stage import Stage

    from viscoref.pipelines.submission.tracked import dvc_repo

    if is_output and not Path(path).suffix:  # a new folder, in which the earlier code made nothing
        (workspace.root / path).mkdir(parents=True, exist_ok=True)
    if not (workspace.root / path).exists():  # it may be in DVC's remote
        records = (one for entry in lock.values() for one in (*entry.get("outs", []), *entry.get("deps", [])))
        return [dict(one) for one in records if one["path"] == path][:1]
    logging.getLogger("dvc.output").setLevel(logging.ERROR)  # it would warn of the empty folder
    with dvc_repo(workspace.root) as repo:
        output = Output(Stage(repo, wdir=repo.root_dir), path, cache=is_output)
        output.save()
        output.commit(relink=False)
        return [{key: value for key, value in output.dumpd().items() if key != "cache"}]


def _body(stages: Any, name: str) -> Any:
    return stages[name].get("do", stages[name]) if name in stages else {}


def _names(stage: Any, part: str) -> Iterator[str]:
    return (_name(item) for key in _PARTS[part] for item in stage.get(key, []))


def _name(item: Any) -> str:
    """An item is a path, or a path with its options."""
    return str(next(iter(item)) if isinstance(item, dict) else item)
