"""The chats that come with viscoref. A stage that imports this counts them as part of its code."""

from pathlib import Path

FOLDER = Path(__file__).parent
