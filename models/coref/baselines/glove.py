"""GloVe's text files: a word and its numbers on each line, the most frequent word first."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from viscoref.core.errors import InputError

# The vectors are saved with the model, and the largest file's 2.2 million words would take 1.3 GB.
MAX_WORDS = 100_000


def read_glove(path: Path) -> dict[str, NDArray[np.float16]]:
    """Return vectors by lower-case word. If a word has several spellings, the most frequent one is used."""
    vectors: dict[str, NDArray[np.float16]] = {}
    width = 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(filter(str.strip, lines), 1):
                width = width or len(line.split()) - 1
                # Some of the published words hold spaces.
                word, *values = line.rsplit(maxsplit=width)
                if width < 2 or len(values) != width:
                    raise ValueError(f"entry {number:,} is not a word and {max(width, 2)} or more numbers")
                vector = np.array(values, np.float16)
                if not np.isfinite(vector).all():
                    raise ValueError(f"entry {number:,} has a number that is too large, or none")
                vectors.setdefault(word.strip().lower(), vector)
                if len(vectors) == MAX_WORDS:
                    break
        if not vectors:
            raise ValueError("it is empty")
    except (OSError, ValueError) as error:
        raise InputError(
            f"params.yaml: glove is {path}, which can't be read ({error}); name an unzipped GloVe text file"
        ) from error
    return vectors
