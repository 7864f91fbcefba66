"""A workspace's DAG, and editing YAML without losing comments."""

import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from viscoref.core.files import whole_file
from viscoref.core.paths import CODE_STAGE
from viscoref.core.profiles import template_file


def workspace_dag() -> Any:
    """The DAG without its dependence on the source, so that an upgrade reruns nothing."""
    dag = read_yaml(template_file("dvc.yaml"))
    del dag["stages"][CODE_STAGE]
    dag["stages"].ca.comment = dag.ca.items["stages"][3] = None
    for name, entry in dag["stages"].items():
        entry.get("do", entry)["deps"].remove(f"outputs/{CODE_STAGE}/{name}")
    return dag


def read_yaml(path: Path) -> Any:
    return _yaml().load(path.read_bytes())


def write_yaml(path: Path, values: Any) -> None:
    with whole_file(path.resolve()) as draft:
        _yaml().dump(values, draft)
        if path.exists():
            shutil.copymode(path, draft)


def add_key(section: Any, name: str, value: Any, comment: str | None = None) -> None:
    """Add it as late as it can go without parting a line of comment from the key below that."""
    places = [
        place
        for place, key in enumerate(section, 1)
        if not isinstance(section[key], dict | list) and "\n" not in comment_on(section, key)[:-1]
    ]
    section.insert(max(places, default=0), name, value, comment)


def comment_on(section: Any, name: str) -> str:
    """All from the end of the key's value to the next key."""
    token = section.ca.items.get(name, [None] * 4)[2]
    return str(token.value) if token else ""


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 110, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml
