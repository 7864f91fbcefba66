"""What a command that uses a model says about that model, on stderr."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from viscoref.core.errors import DIALOG_WARNINGS
from viscoref.core.progress import stderr, warn


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print each distinct warning once, as a line."""
    warn_once = cache(warn)
    with warnings.catch_warnings():
        # These are part of the command's answer, whatever PYTHONWARNINGS says.
        warnings.filterwarnings("always", DIALOG_WARNINGS)
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        yield


def say_if_synthetic(synthetic: bool) -> None:
    if synthetic:
        stderr.print(
            "This model was trained on the synthetic demo corpus, and knows little else.", style="dim"
        )
