"""viscoref-skinny has all the code, but only the libraries that resolving needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions

from viscoref.core.errors import ResourceError

_COMMANDS = ("resolve", "serve")
_MEND = "viscoref-skinny only resolves; uninstall it, and install viscoref"


def check_installed(command: str | None) -> None:
    if command not in _COMMANDS and _is_skinny():
        raise ResourceError(f"`viscoref {command}` needs the whole package, and {_MEND}")


@contextmanager
def explaining_missing_libraries() -> Iterator[None]:
    """As when `resolve` is given an MLflow URI, or Ray workers."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not _is_skinny():
            raise
        raise ResourceError(f"this needs {error.name}, and {_MEND}") from error


def _is_skinny() -> bool:
    return any(distributions(name="viscoref-skinny")) and not any(distributions(name="viscoref"))
