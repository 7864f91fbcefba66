"""The page itself: one file that holds its styles, script and pictures, and asks the network for nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from viscoref._report import published
from viscoref._report.corpus import corpus
from viscoref._report.scores import task_scores
from viscoref._settings import TASKS
from viscoref._workspace import Workspace

_FOLDER = Path(__file__).parent


def render_page(workspace: Workspace, synthetic: bool) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, score=_score)
    environment.globals["synthetic"] = synthetic
    return environment.get_template("page.html.jinja").render(
        profile=workspace.settings.profile,
        corpus=corpus(workspace),
        published=published,
        **{task: task_scores(workspace, task) for task in TASKS},
    )


def _score(value: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{digits}f}"
