"""Pictures that are written into a dialog's file as data URIs."""

import base64
import re

from viscoref.core.errors import RecordError

_DATA_URI = re.compile(r"data:[^,]{0,200},", re.IGNORECASE)


def data_uri_content(text: str) -> bytes | None:
    """The bytes that a data URI holds, or None if the text is no data URI."""
    if not (found := _DATA_URI.match(text)):
        return None
    try:
        return base64.b64decode("".join(text[found.end() :].split()), validate=True)
    except ValueError as error:
        raise RecordError("the picture's data URI is not whole base64; encode the file again") from error
