"""Reading params.yaml, with one line for whatever is wrong in it."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from viscoref.core.built_in_variants import built_in_variants
from viscoref.core.errors import SettingsError
from viscoref.core.ranker_settings import RANKERS, DialogSettings
from viscoref.core.resolver_settings import RESOLVERS, CorefSettings
from viscoref.core.settings import (
    TASKS,
    AcquireSettings,
    AnalyseSettings,
    Count,
    DetectSettings,
    EvaluateCorefSettings,
    IngestSettings,
    Name,
    OptionsSettings,
    Section,
    SelectSettings,
    SomeSection,
    Systems,
    Task,
)

PARAMS_FORMAT = 2

VariantName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class RunSettings(Section):
    coref: list[VariantName]
    dialog: list[VariantName]
    seeds: Count = 1


class Variants(Section):
    coref: dict[VariantName, dict[str, Any]]
    dialog: dict[VariantName, dict[str, Any]]


class Settings(Section):
    format: Literal[1, 2]
    profile: Name
    run: RunSettings
    variants: Variants
    acquire: AcquireSettings
    ingest: IngestSettings
    analyse: AnalyseSettings
    select: SelectSettings
    options: OptionsSettings
    detect: DetectSettings
    # These may hold the settings of several systems. A variant takes those that its own system has.
    coref_values: dict[str, Any] = Field(alias="train_coref")
    dialog_values: dict[str, Any] = Field(alias="train_dialog")
    evaluate_coref: EvaluateCorefSettings

    @property
    def train_coref(self) -> CorefSettings:
        return _system(RESOLVERS, {}, self.coref_values, "train_coref")

    @property
    def train_dialog(self) -> DialogSettings:
        return _system(RANKERS, {}, self.dialog_values, "train_dialog")

    def enabled(self, task: Task) -> list[str]:
        return self.run.coref if task == "coref" else self.run.dialog

    def all_variants(self, task: Task) -> dict[str, dict[str, Any]]:
        written = self.variants.coref if task == "coref" else self.variants.dialog
        return written | {
            name: own for name, own in built_in_variants(task, self.profile).items() if name not in written
        }

    def changes(self, task: Task, variant: str) -> dict[str, Any]:
        variants = self.all_variants(task)
        if variant not in variants:
            raise SettingsError(
                f"params.yaml: variants.{task} has no {variant!r}; add it, or use {', '.join(variants)}"
            )
        return variants[variant]

    def coref_variant(self, name: str) -> CorefSettings:
        return _system(RESOLVERS, self.coref_values, self.changes("coref", name), f"variants.coref.{name}")

    def dialog_variant(self, name: str) -> DialogSettings:
        return _system(RANKERS, self.dialog_values, self.changes("dialog", name), f"variants.dialog.{name}")

    def variant(self, task: Task, name: str) -> CorefSettings | DialogSettings:
        return self.coref_variant(name) if task == "coref" else self.dialog_variant(name)


def load_settings(path: Path) -> Settings:
    try:
        # YAML 1.2, as DVC reads it: there 1e-5 is a number.
        values = YAML(typ="safe", pure=True).load(path.read_bytes())
    except YAMLError as error:
        raise SettingsError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error
    if isinstance(values, dict) and isinstance(found := values.get("format"), int) and found > PARAMS_FORMAT:
        raise SettingsError(f"{path.name} has format {found}, from a later release; upgrade viscoref")
    settings = _validate(Settings, values, ())
    for task in TASKS:
        getattr(settings, f"train_{task}")  # first, so that a slip in it isn't blamed on a variant
        for name in (*getattr(settings.variants, task), *settings.enabled(task)):
            settings.variant(task, name)
    return settings


def _system(
    systems: Systems[SomeSection], base: Mapping[str, Any], changes: Mapping[str, Any], place: str
) -> SomeSection:
    values = {**base, **changes}
    try:
        kind = systems.class_for(values)
    except ValueError as error:
        raise SettingsError(f"params.yaml: {place}.system: {error}") from error
    others = systems.others_settings(kind)
    for name in systems.never_ignored:
        if name in others and changes.get(name):
            owner = next(system for system, one in systems.built_in.items() if name in one.model_fields)
            raise SettingsError(f"params.yaml: {place}.{name} is for the system {owner}; remove it")
    return _validate(kind, {name: values[name] for name in values if name not in others}, (place,))


def _validate(section: type[SomeSection], values: Any, place: tuple[str, ...]) -> SomeSection:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # A misspelt name is both unknown and missing, and "unknown" is the one that helps.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        name = ".".join(map(str, (*place, *problem["loc"]))) or "the file"
        if problem["type"] == "extra_forbidden":
            cause = f"unknown setting {name}; {_suggestion(section, problem['loc'])}"
        elif problem["type"] == "missing":
            cause = f"{name} is missing; add it (docs/settings.md lists every setting)"
        elif problem["type"] in ("model_type", "dict_type"):
            cause = f"{name} is {problem['input']!r}, but it should be a section of settings"
        elif problem["type"] == "value_error":
            cause = f"{name}: {problem['ctx']['error']}"
        else:
            cause = f"{name} is {problem['input']!r}, but {problem['msg'].replace('Input', 'it', 1)}"
        raise SettingsError(f"params.yaml: {cause}") from error


def _suggestion(section: Any, location: tuple[int | str, ...]) -> str:
    for step in location[:-1]:
        section = section.model_fields[step].annotation
    close = difflib.get_close_matches(str(location[-1]), list(section.model_fields), n=1)
    return f"did you mean {close[0]}?" if close else "remove it"
