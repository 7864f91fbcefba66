"""What all our pages share. Each is one file that holds its styles, script and pictures."""

import base64
import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL.Image import Image

_FOLDER = Path(__file__).parent


def render(template: str, scripts: Sequence[str], synthetic: bool = False, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, score=_score)
    environment.globals["synthetic"] = synthetic
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in ("elements.js", *scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(script=script, script_digest=digest, **values)


def embedded(image: Image, side: int) -> str:
    """Scale the image down, in place, and return it as a data URI."""
    content = io.BytesIO()
    image.thumbnail((side, side))
    image.save(content, "WEBP", quality=70, method=2)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"


def _score(value: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{digits}f}"
