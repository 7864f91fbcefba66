"""What workers get: a page for each survey, and the same as a template and a batch for Mechanical Turk."""

import base64
import hashlib
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from viscoref.survey.answers import ANSWERS_FORMAT
from viscoref.survey.keys import Key
from viscoref.survey.spreadsheets import write_rows

_PICTURE_SIDE = 640
# JSON with these escaped can't close its <script>, open a tag or name one of Mechanical Turk's variables.
_MARKUP = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'$"}


def write_pages(folder: Path, key: Key, load_picture: Callable[[str], Image.Image | None]) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    page, turk = environment.get_template("page.html.jinja"), folder / "mturk"
    (folder / "pages").mkdir()
    (turk / "pictures").mkdir(parents=True)

    names = {}
    for picture in {dialog.picture for dialog in key.dialogs.values()}:
        if image := load_picture(picture):
            names[picture] = _save_picture(image, turk / "pictures")

    def embedded(name: str) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode((turk / 'pictures' / name).read_bytes()).decode()}"

    for survey in key.surveys:
        html = page.render(survey=survey, questions=_questions(key, survey, names, embedded), turk=False)
        (folder / "pages" / f"{survey}.html").write_text(html, encoding="utf-8")
    html = environment.get_template("survey.html.jinja").render(
        survey="${survey}", questions="${questions}", turk=True
    )
    (turk / "template.html").write_text(html, encoding="utf-8")
    rows = ((survey, _questions(key, survey, names, str)) for survey in key.surveys)
    write_rows(turk / "batch.csv", ("survey", "questions"), rows, excel=False)


def _save_picture(image: Image.Image, folder: Path) -> str:
    image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    content = io.BytesIO()
    image.save(content, "JPEG", quality=80)
    name = f"{hashlib.sha256(content.getvalue()).hexdigest()[:16]}.jpg"
    (folder / name).write_bytes(content.getvalue())
    return name


def _questions(key: Key, survey: str, pictures: dict[str, str], address: Callable[[str], str]) -> str:
    """Return the survey's JSON. Dialogs are numbered, because their keys would give the checkpoint away."""
    questions = key.surveys[survey]
    order = list(dict.fromkeys(question.dialog for question in questions))
    shown: dict[str, Any] = {
        "format": 1,
        "answersFormat": ANSWERS_FORMAT,
        "dialogs": [
            {
                "sentences": dialog.sentences,
                "phrases": dialog.phrases,
                "picture": address(pictures[dialog.picture]) if dialog.picture in pictures else None,
            }
            for dialog in (key.dialogs[name] for name in order)
        ],
        "questions": [{"dialog": order.index(one.dialog), "word": one.word} for one in questions],
    }
    return json.dumps(shown, separators=(",", ":")).translate(_MARKUP)
