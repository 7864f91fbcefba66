"""Which source files a result depends on, and digests of them."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from viscoref.core.files import file_digest, folder_digest, value_digest

# These decide where work runs, how it is logged and how it fails, but never what it computes.
_PLUMBING = (
    *(f"viscoref.core.{name}" for name in ("errors", "locks", "progress", "provenance", "resources")),
    *(f"viscoref.core.{name}" for name in ("own_code", "paths", "source_code", "telemetry", "version")),
    "viscoref.pipelines.runtime",
    "viscoref.pipelines.tracking",
    "viscoref.stages._publishing",
)
# A ranker with the `resolver` setting runs a trained resolver. Following that import would retrain every
# ranker after each edit to the resolver's code.
_IMPORTS_NOT_FOLLOWED = {"viscoref.models.dialog.antecedents": "viscoref.models.coref"}


@cache
def source_folders() -> dict[str, Path]:
    """Each package's source folder. They are siblings in a checkout, and nested in the first in a wheel."""
    folders = {}
    for name in ("viscoref", "viscoref.models", "viscoref.pipelines", "viscoref.stages"):
        # A registered MLflow model carries no stages.
        if (spec := find_spec(name)) and spec.origin:
            folders[name] = Path(spec.origin).parent
    return folders


@cache
def code_digest() -> str:
    """A digest of all the source code."""
    return value_digest([folder_digest(folder, "*.py") for folder in source_folders().values()])


@cache
def imported_code_digest(module: str) -> str:
    """A digest of the code that can change what this module computes, and of the templates beside it."""
    files = {name: source_file(name) for name in imported_modules(module)}
    beside = (path for folder in {file.parent for file in files.values()} for path in folder.glob("[!.]*.*"))
    files |= {path.name: path for path in beside if path.suffix != ".py"}
    return value_digest({name: file_digest(path) for name, path in files.items()})


def imported_modules(module: str) -> set[str]:
    """The module and those of ours that it imports, directly or not, without the plumbing."""
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in found and not name.startswith(_PLUMBING):
            found.add(name)
            skipped = _IMPORTS_NOT_FOLLOWED.get(name, ())
            waiting += [other for other in _imports_of(name) if not other.startswith(skipped)]
    return found


def source_file(module: str) -> Path:
    """Return the module's file. Raises if there is none, because skipping it would hide edits."""
    if (path := _find_source(module)) is None:
        raise ModuleNotFoundError(f"there is no module {module}", name=module)
    return path


def _find_source(module: str) -> Path | None:
    """Return the module's file, or None. Unlike `find_spec`, this imports no parent package."""
    package = max((name for name in source_folders() if f"{module}.".startswith(f"{name}.")), key=len)
    place = source_folders()[package].joinpath(*module.removeprefix(package).split("."))
    return next((path for path in (place / "__init__.py", place.with_suffix(".py")) if path.is_file()), None)


def _imports_of(module: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source_file(module).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("viscoref."))
        elif isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("viscoref."):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if _find_source(submodule) else node.module
