"""Loading pretrained models: from a folder or the local cache if possible, else from the model hub."""

from collections.abc import Callable
from typing import Any, TypeVar

from transformers.utils import logging

from viscoref.core.errors import DownloadError, ViscorefError, first_line

Loaded = TypeVar("Loaded")


def load_pretrained(load: Callable[..., Loaded], name: str, **options: Any) -> Loaded:
    """Call a `from_pretrained`, which left alone asks the hub about every file, cached or not."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    # The name may come from someone else's model, and the library would offer to run code that it leads to.
    options["trust_remote_code"] = False
    try:
        return load(name, local_files_only=True, **options)
    except (OSError, ValueError):
        pass
    try:
        return load(name, **options)
    except ViscorefError:
        raise
    except Exception as error:  # the HTTP client's errors, such as a proxy's refusal, are no OSError
        cause = first_line(error)
        raise DownloadError(
            f"model {name!r} can't be loaded ({cause}); check the name and the connection to the model hub, "
            "or name a folder that holds the model"
        ) from error
