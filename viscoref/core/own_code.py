"""Finding and importing a researcher's own system, and deciding whether a saved model may use it."""

import ast
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import TypeVar

from viscoref.core.errors import InputError, SettingsError, ViscorefError, first_line
from viscoref.core.files import file_digest, folder_digest, value_digest
from viscoref.core.params import Settings
from viscoref.core.paths import Workspace
from viscoref.core.settings import is_import_path

# The key of `own_code_digest` among a trained model's inputs.
OWN_CODE = "own_code"
# The allowed import paths are kept in the environment, so that they also reach the processes that we start.
_ALLOWED_VARIABLE = "VISCOREF_ALLOW_CODE"
_MODEL_FILES = ("model.json", "MLmodel")

Base = TypeVar("Base")


def allow_code(system: str) -> None:
    """Let this process load models that were made by the class `system`, which is given as "module:Class".

    Loading such a model imports the module, and so runs it.
    """
    if not is_import_path(system):
        raise InputError(f"{system!r} is no import path; name the code to allow as module:Class")
    os.environ[_ALLOWED_VARIABLE] = ",".join(sorted({*_allowed(), system}))


def check_allowed(system: str, folder: Path) -> None:
    """Raise unless the user has named `system`, which the model in `folder` asks for."""
    if system in _allowed():
        return
    workspace = Workspace.nearest()
    if (
        not workspace
        or _came_with_a_model(workspace, folder)
        or system not in own_systems(workspace.settings)
    ):
        raise InputError(
            f"{folder} needs the code {system}, which is imported only if you allow it; if you trust that "
            f"code, start the command with `viscoref --allow-code {system}`, or call viscoref.allow_code"
        )


def own_systems(settings: Settings) -> set[str]:
    """The import paths that params.yaml names, in variants that are switched off too."""
    variants = [*map(settings.coref_variant, settings.variants.coref)]
    sections = [*variants, *map(settings.dialog_variant, settings.variants.dialog)]
    return {one.system for one in sections if is_import_path(one.system)}


def import_class(system: str, base: type[Base]) -> type[Base]:
    module_name, _, class_name = system.partition(":")
    search_also(code_root())
    with errors_of(system):
        try:
            module = import_module(module_name)
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise
            raise SettingsError(
                f"the module of the system {system} is not found; put {module_name.replace('.', '/')}.py in "
                "the workspace or, outside one, in the current folder, or install it"
            ) from error
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SettingsError(
            f"{getattr(module, '__file__', None) or module_name} has no class {class_name} that is a "
            f"viscoref.{base.__name__}; correct the class, or the system {system}"
        )
    return found


def code_root() -> Path:
    """The folder in which a researcher's modules are looked for."""
    workspace = Workspace.nearest()
    return workspace.root if workspace else Path.cwd()


def search_also(folder: Path) -> None:
    """Look for modules there last of all, so that a user's file can't take the place of a library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    invalidate_caches()


@contextmanager
def errors_of(system: str, *left_alone: type[Exception]) -> Iterator[None]:
    """Turn a fault in the user's code into one line that says where it is. No retry would mend it."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (ViscorefError, *left_alone)):
            raise
        places = [
            f" at {frame.f_code.co_filename}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if _top_name(frame.f_globals.get("__name__", "")) == _top_name(system)
        ]
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise ViscorefError(f"{system} failed{''.join(places[-1:])}: {cause}") from error


def own_code_paths(system: str, root: Path) -> list[Path]:
    """The modules and packages directly in `root` that the system is in or imports, however indirectly."""
    waiting, seen, paths = [_top_name(system)] * is_import_path(system), {"viscoref"}, []
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            for path in (root / name, root / f"{name}.py"):
                if files := [path] if path.is_file() and path.suffix else list(path.rglob("*.py")):
                    paths.append(path)
                    waiting += [imported for file in files for imported in imported_names(file)]
    return sorted(paths)


def own_code_digest(system: str, root: Path) -> str | None:
    """None if the system has no code in `root`."""
    digests = {
        path.name: folder_digest(path, "*.py") if path.is_dir() else file_digest(path)
        for path in own_code_paths(system, root)
    }
    return value_digest(digests) if digests else None


def imported_names(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # importing the file reports these
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (_top_name(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield _top_name(node.module)


def _top_name(path: str) -> str:
    return path.partition(":")[0].partition(".")[0]


def _allowed() -> list[str]:
    return os.environ.get(_ALLOWED_VARIABLE, "").replace(",", " ").split()


def _came_with_a_model(workspace: Workspace, folder: Path) -> bool:
    """A params.yaml inside a model is not the user's own, even if they have gone into that folder."""
    is_a_model = any((workspace.root / name).exists() for name in _MODEL_FILES)
    return is_a_model or workspace.root.is_relative_to(folder.resolve())
