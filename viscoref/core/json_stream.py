"""Streaming the items of a JSON file that is too large to load."""

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import ijson
import numpy as np

from viscoref.core.errors import InputError
from viscoref.core.streams import Utf8Stream, open_utf8

MAX_DEPTH = 100
MAX_VALUE_BYTES = 1 << 20

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}",'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1


class BoundedJson:
    """A stream that refuses deep nesting and long values. The parser's cost grows with their squares."""

    def __init__(self, stream: Utf8Stream, path: Path) -> None:
        self._stream, self._path = stream, path
        self._depth, self._value_bytes, self._in_string, self._open_escape = 0, 0, 0, b""

    def read(self, size: int) -> bytes:
        chunk = self._stream.read(size)
        unescaped = _ESCAPE.sub(b"", self._open_escape + chunk)
        self._open_escape = b"\\" if unescaped.endswith(b"\\") else b""
        marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
        in_string = (np.cumsum(marks == ord('"'), dtype=np.int32) + self._in_string) % 2
        outside = marks[in_string == 0]
        depths = self._depth + np.cumsum(_DEPTH_CHANGE[outside], dtype=np.int32)
        self._in_string = int(in_string[-1]) if len(marks) else self._in_string
        self._depth = int(depths[-1]) if len(outside) else self._depth
        self._value_bytes = 0 if len(outside) else self._value_bytes + len(chunk)
        if depths.max(initial=0) > MAX_DEPTH:
            raise InputError(
                f"{self._path} is nested more than {MAX_DEPTH} deep; check that it is the right file"
            )
        if self._value_bytes > MAX_VALUE_BYTES:
            raise InputError(f"{self._path} has a value of more than {MAX_VALUE_BYTES >> 20} MiB; shorten it")
        return chunk


def json_items(path: Path, prefix: str, member: str | None = None) -> Generator[Any, None, None]:
    """Yield the values at an ijson prefix, such as "data.dialogs.item"."""
    with open_utf8(path, member=member) as stream:
        try:
            yield from ijson.items(BoundedJson(stream, path), prefix, use_float=True)
        except ijson.JSONError as error:
            # The parser gives no line number; its second line quotes the text around the fault.
            lines = [line.strip() for line in str(error).strip().splitlines()[:2]]
            cause = " Near: ".join(filter(None, lines))
            raise InputError(f"{path} is not one valid JSON object ({cause}); give a whole file") from error
