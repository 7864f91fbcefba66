"""Pronoun resolution and answer ranking for conversations about pictures.

The public interface is the `viscoref` command, params.yaml and the names in `__all__`. Every submodule,
`stages`, `pipelines` and `models` included, is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from viscoref.core.errors import ViscorefError
from viscoref.core.version import __version__

__all__ = [
    "Answer",
    "DetectedObject",
    "Dialog",
    "LogResult",
    "Mention",
    "ModelSetup",
    "Pronoun",
    "Ranker",
    "RankerInput",
    "RankerModel",
    "Ranking",
    "Resolution",
    "Resolver",
    "ResolverInput",
    "ResolverModel",
    "ViscorefError",
    "__version__",
    "allow_code",
    "read_dialog",
]

if TYPE_CHECKING:
    from viscoref.api.ranker import Ranker
    from viscoref.api.resolver import Resolver
    from viscoref.core.own_code import allow_code
    from viscoref.dialogs.dialog import Dialog
    from viscoref.dialogs.reading import read_dialog
    from viscoref.models.coref.own import ResolverInput, ResolverModel
    from viscoref.models.dialog.own import RankerInput, RankerModel
    from viscoref.models.own import ModelSetup
    from viscoref.resolving.results import (
        Answer,
        DetectedObject,
        LogResult,
        Mention,
        Pronoun,
        Ranking,
        Resolution,
    )
else:
    _MODULES = {
        "Dialog": "dialogs.dialog",
        "ModelSetup": "models.own",
        "Ranker": "api.ranker",
        "RankerInput": "models.dialog.own",
        "RankerModel": "models.dialog.own",
        "Resolver": "api.resolver",
        "ResolverInput": "models.coref.own",
        "ResolverModel": "models.coref.own",
        "allow_code": "core.own_code",
        "read_dialog": "dialogs.reading",
    }

    def __getattr__(name):
        """Import at first use, because torch takes seconds to load."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"viscoref.{_MODULES.get(name, 'resolving.results')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
