"""A profile's settings, read without making a workspace."""

from checkout import ROOT
from ruamel.yaml import YAML

from viscoref.core.settings import Settings, load_settings


def profile_settings(profile: str) -> Settings:
    settings = load_settings(ROOT / "params.yaml")
    changes = YAML(typ="safe").load(ROOT / "viscoref" / "workspace" / "profiles" / f"{profile}.yaml")
    sections = ("options", "detect", "train_coref", "train_dialog")
    return settings.model_copy(
        update={name: getattr(settings, name).model_copy(update=changes.get(name)) for name in sections}
    )
