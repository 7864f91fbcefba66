"""The values that a workspace starts with. A wheel carries the checkout's DAG and settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from viscoref.core.params import Settings

PROFILES = ("demo", "quick", "chats", "cpu", "full", "ready")
TEMPLATE_FOLDER = "_template"
_PACKAGE = Path(__file__).resolve().parents[1]


def template_file(name: str) -> Path:
    return (_PACKAGE / TEMPLATE_FOLDER if (_PACKAGE / TEMPLATE_FOLDER).is_dir() else _PACKAGE.parent) / name


def profile_changes(profile: str) -> dict[str, Any]:
    """What it changes in the template's params.yaml, which is the demo's."""
    path = _PACKAGE / "workspace" / "profiles" / f"{profile}.yaml"
    return dict(YAML(typ="safe").load(path)) if profile in PROFILES[1:] else {}


def profile_settings(profile: str) -> Settings:
    params = YAML(typ="safe").load(template_file("params.yaml"))
    merge(params, profile_changes(profile))
    return Settings.model_validate(params)


def merge(params: Any, changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, Mapping) and params.get(name):
            merge(params[name], value)
        else:
            params[name] = value
