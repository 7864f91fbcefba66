"""Cutting a VisDial file into smaller JSON files without parsing it, so that many workers can parse it.

The head is the file with only its first dialogs. Each other part is an array of null and the next dialogs.
The null takes the place of the dialog before, so every comma is kept, and the parts are all valid JSON only
if the file is.
"""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from viscoref.core.json_stream import json_items
from viscoref.core.streams import open_utf8

_CHUNK_BYTES = 1 << 20
_HEAD = 0
# The file's object is at depth 1, `data` at 2, and the array of dialogs at 3.
_DATA_DEPTH, _ARRAY_DEPTH = 2, 3
_LAST_KEY = re.compile(rb'"(\w+)"\s*:\s*.\Z')
_KEY_BYTES = 200
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_IS_MARK = bytes(byte in b'[]{}"' for byte in range(256))


def cut_visdial(path: Path, folder: Path, dialogs_in_part: int) -> list[Path]:
    """Write the parts into `folder` and return them, the head first. Any text can be cut, valid or not."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = [folder / "head.json"]
    with parts[_HEAD].open("wb") as head:
        for number, pieces in groupby(_numbered_pieces(path, dialogs_in_part), key=itemgetter(0)):
            if number == _HEAD:
                head.writelines(piece for _, piece in pieces)
                continue
            parts.append(folder / f"{number:05d}.json")
            with parts[-1].open("wb") as part:
                part.write(b"[null")
                part.writelines(piece for _, piece in pieces)
                part.write(b"]")
    return parts


def dialogs_in(part: Path, is_head: bool) -> Iterator[Any]:
    return json_items(part, "data.dialogs.item") if is_head else islice(json_items(part, "item"), 1, None)


def _numbered_pieces(path: Path, dialogs_in_part: int) -> Iterator[tuple[int, bytes]]:
    """Yield all the file's text in order, each piece with the number of its part."""
    part, dialogs, before = _HEAD, 0, b""
    keys: dict[int, bytes | None] = {}  # by depth, the key of the value that was opened last
    is_inside = is_past = False
    for chunk, brackets in _outer_brackets(path):
        start = 0
        for place, opens, depth in brackets:
            if is_past:
                break
            if not is_inside and opens:
                key = _LAST_KEY.search((before + chunk[max(place - _KEY_BYTES, 0) : place + 1])[-_KEY_BYTES:])
                keys[depth] = key[1] if key else None
                is_array = depth == _ARRAY_DEPTH and chunk[place] == ord("[")
                is_inside = is_array and (keys.get(_DATA_DEPTH), keys[depth]) == (b"data", b"dialogs")
            elif is_inside and depth == _ARRAY_DEPTH:
                dialogs += 1
                if dialogs % dialogs_in_part == 0:
                    yield part, chunk[start : place + 1]
                    part, start = part + 1, place + 1
            elif is_inside:
                yield part, chunk[start:place]
                part, start, is_past = _HEAD, place, True
        yield part, chunk[start:]
        before = (before + chunk[-_KEY_BYTES:])[-_KEY_BYTES:]


def _outer_brackets(path: Path) -> Iterator[tuple[bytes, list[tuple[int, bool, int]]]]:
    """Yield each chunk with its brackets that are outside strings and leave a depth of at most the array's.

    A bracket is given as its place, whether it opens, and the depth after it.
    """
    depth, quotes, open_escape = 0, 0, b""
    with open_utf8(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            plain = _ESCAPE.sub(b"__", open_escape + chunk)[len(open_escape) :]
            open_escape = b"\\" if plain.endswith(b"\\") else b""
            places = np.flatnonzero(np.frombuffer(plain.translate(_IS_MARK), bool))
            marks = np.frombuffer(plain, np.uint8)[places]
            is_quote = marks == ord('"')
            is_bracket = ~is_quote & ((quotes + np.cumsum(is_quote)) % 2 == 0)
            opens = np.isin(marks[is_bracket], list(b"[{"))
            depths = depth + np.cumsum(np.where(opens, 1, -1))
            quotes, depth = quotes + int(is_quote.sum()), int(depths[-1]) if len(depths) else depth
            columns = (one[depths <= _ARRAY_DEPTH].tolist() for one in (places[is_bracket], opens, depths))
            yield chunk, list(zip(*columns, strict=True))
