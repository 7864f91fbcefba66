"""Errors that a user can fix. The command line prints them as one line, with no traceback."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

# Matches the warnings that are part of an answer: what the model or the reader left out of a dialog.
DIALOG_WARNINGS = "this model|resolved without a picture|.*nothing is read from the key"


class ViscorefError(Exception):
    """Something in the user's files, settings or machine is wrong. The message says what, and what to do."""


class SettingsError(ViscorefError):
    """A setting is unknown, missing or out of range."""


class InputError(ViscorefError):
    """A file can't be used."""


class RecordError(InputError):
    """One record or picture is bad; the rest of its file may be fine."""


class DownloadError(ViscorefError):
    """A data source or the model hub didn't give what was asked."""


class ResourceError(ViscorefError):
    """The machine or cluster lacks what the run needs."""


@contextmanager
def loading_for_every_dialog() -> Iterator[None]:
    """A bad file of a model that is loaded on first use must not pass for a fault of that one dialog."""
    try:
        yield
    except InputError as error:
        raise ResourceError(str(error)) from error


def first_line(cause: Exception | str) -> str:
    """Another program's message, cut to fit inside one of ours."""
    return str(cause).strip().partition("\n")[0]


def is_failed_copy(error: OSError) -> bool:
    """`copytree` raises a list of its failures, with no error number."""
    return isinstance(error, shutil.Error) and isinstance(error.args[0], list)


def explain(error: OSError) -> str:
    if is_failed_copy(error):
        source, _, reason = error.args[0][0]
        return f"{source} can't be copied ({reason}); check the rights and the free space"
    cause = os.strerror(error.errno) if error.errno else str(error)  # Arrow's own text is longer
    return f"{error.filename or 'a file'}: {cause}; check the path, its rights and free space"


def without_passwords(text: str) -> str:
    """Leave the user and password out of each address in the text."""
    return re.sub(r"(?<=://)\S*@", "", text)
