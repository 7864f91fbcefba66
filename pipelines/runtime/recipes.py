"""Recipes: all that decides a picture's or a string's result, apart from that picture or string itself.

A recipe has a version in place of a digest of the source, so that moving code throws no finished shard away.
"""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from viscoref.core.files import value_digest
from viscoref.core.settings import AnalyseSettings, DetectSettings

# Raise a version whenever the same input gets another result, and then empty its list of releases below.
_DETECT_VERSION = 1
_ANALYSE_VERSION = 1
STAGES_WITH_VERSIONS = ("viscoref.stages.detect", "viscoref.stages.analyse")


class Recipe(NamedTuple):
    digest: str  # stands in the output's manifest
    code: str | None = None  # a digest of the code that unfinished work is tied to, if any


class _Release(NamedTuple):
    """Version 1, as a release that hashed its source named it."""

    sources: list[str]  # in its recipe
    codes: list[str]  # in its work folders' names; the first release has one for a wheel and one for a clone
    lacks: str | None = None  # a setting that it didn't have


_FIRST_CODES = [
    "eefb529e511f0a62cfdc0c9ded9b988e16710572067bf0ffb8b4cea82ba1d4ec",
    "c502e50ef1ad8890944a1701c7d1d4550805ec096c288a0fac34f8aa40eece7f",
]
_DETECT_RELEASES = [
    _Release(
        [
            "187ba05f2a6abf330f972196b0b68d3337cf6e8e2ce3d04d23347bfad692850b",
            "26226a405245d438e8934b62892fafc123cb0e27360ca7f2368caa4432665525",
            "9596166cc50371de429ed8a517255ae11e28a331c1162d24b323260894122653",
            "50b7971ba21b8f2226262e67194f99a20aa46964118482ddaf487a18e190aaf2",
        ],
        ["00a890dc0abeaf54ee94a94efcc75f98826a719579a1887ac6c8e1dd6888fe00"],
    ),
    _Release(
        [
            "589458e121a92cad7ebd48b1953cdaaa3a654074a3b826c196149277d8fd1d3c",
            "e844dd17c0ce8da81c554843fa710788e2c72e7af64a3a54314f31cdcee6c1bf",
            "69e7a73b372d25c6f83d157cdb129178ec9645d732d68e7e0fa364d8c3cc08b4",
            "e9babe41942c5587fdababbb1a5f301f4ed01df5721d5403bc56831169f1a178",
        ],
        _FIRST_CODES,
        lacks="picture_encoder",
    ),
]
_ANALYSE_RELEASES = [
    _Release(
        [
            "a637544ea16dc0d05791dd79ab776a41da4be3808afa260ed769ea83276d4c96",
            "e77415052f9b43acbabf9313cbe647fe9be760f397bcd37b91c4390b718bab79",
        ],
        ["3af3d001a740868e78173032337d86c0b3e95d0121548e1f2997e804e715c9f6"],
    ),
    _Release(
        [
            "29b2b767b54abd93457ab95730a15c02daa47fa8a77b63b4c274bf6c4f3b8ed6",
            "c57565706abf9eb7161521670d64555c7fb95d355dc36584a4cc9c64d15f18d7",
            "cf772523d89b5a3b5d586453dfe5b5e98cf7b3cd7007eac098249c53de4e658b",
        ],
        _FIRST_CODES,
    ),
]


def detect_recipes(settings: DetectSettings, weights: str) -> list[Recipe]:
    """Today's recipe, and then those by which releases made the same shards. `weights` is a digest."""
    libraries = ["torchvision", "transformers"]
    recipes = [Recipe(_digest([settings.identity, weights], _DETECT_VERSION, libraries))]
    for release in _DETECT_RELEASES:
        known = {name: value for name, value in settings.identity.items() if name != release.lacks or value}
        recipes += _as_released(release, [known, weights], libraries)
    return recipes


def analyse_recipes(settings: AnalyseSettings) -> list[Recipe]:
    libraries = ["stanza", "textblob"]
    recipes = [Recipe(_digest(settings.identity, _ANALYSE_VERSION, libraries))]
    for release in _ANALYSE_RELEASES:
        recipes += _as_released(release, settings.identity, libraries)
    return recipes


def _as_released(release: _Release, settings: Any, libraries: Sequence[str]) -> list[Recipe]:
    return [Recipe(_digest(settings, release.sources, libraries), code) for code in release.codes]


def _digest(settings: Any, code: int | list[str], libraries: Sequence[str]) -> str:
    return value_digest(settings, code, list(map(version, libraries)))[:16]
