"""Pronoun resolution and answer ranking for conversations about pictures.

The public interface is the `viscoref` command, params.yaml and the names in `__all__`. Every submodule,
`stages`, `pipelines` and `models` included, is private and may change.
"""

from viscoref._errors import ViscorefError

__version__ = "0.1.0"
__all__ = ["ViscorefError", "__version__"]
