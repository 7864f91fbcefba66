"""Pronoun resolution and answer ranking for conversations about pictures.

The public interface is the `viscoref` command, params.yaml and the names in `__all__`. Every submodule,
`stages`, `pipelines` and `models` included, is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from viscoref._core.errors import ViscorefError
from viscoref._core.version import __version__

__all__ = [
    "Answer",
    "DetectedObject",
    "Dialog",
    "LogResult",
    "Mention",
    "Pronoun",
    "Ranker",
    "Ranking",
    "Resolution",
    "Resolver",
    "ViscorefError",
    "__version__",
    "read_dialog",
]

if TYPE_CHECKING:
    from viscoref._api.dialog import Dialog
    from viscoref._api.ranker import Ranker
    from viscoref._api.reading import read_dialog
    from viscoref._api.resolver import Resolver
    from viscoref._api.results import Answer, DetectedObject, LogResult, Mention, Pronoun, Ranking, Resolution
else:
    _MODULES = {"Dialog": "dialog", "Ranker": "ranker", "Resolver": "resolver", "read_dialog": "reading"}

    def __getattr__(name):
        """Import at first use, because torch takes seconds to load."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"viscoref._api.{_MODULES.get(name, 'results')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
