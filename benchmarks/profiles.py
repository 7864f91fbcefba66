"""A profile's settings, read without making a workspace."""

from typing import Any

from checkout import ROOT
from ruamel.yaml import YAML

from viscoref.core.params import Settings, load_settings

_SECTIONS = {"options", "detect", "train_coref", "train_dialog"}


def profile_settings(profile: str) -> Settings:
    settings = load_settings(ROOT / "params.yaml")
    changes = YAML(typ="safe").load(ROOT / "viscoref" / "workspace" / "profiles" / f"{profile}.yaml")
    return changed(settings, {name: changes[name] for name in changes.keys() & _SECTIONS})


def changed(settings: Settings, changes: dict[str, dict[str, Any]]) -> Settings:
    values = settings.model_dump(by_alias=True)
    return Settings.model_validate(values | {name: values[name] | own for name, own in changes.items()})
