"""Importing this makes the checkout's own code importable as `viscoref`, whether or not it is installed."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import viscoref  # noqa: E402

# An installed package has models/ and pipelines/ inside it, and a checkout has them beside it.
viscoref.__path__.append(str(ROOT))
