"""The page itself: one file that holds its styles, script and pictures, and asks the network for nothing."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from viscoref.core.paths import Workspace
from viscoref.core.settings import Task
from viscoref.english.pronouns import PRONOUNS
from viscoref.pipelines.evaluation.comparisons import Differences
from viscoref.report import published
from viscoref.report.analyses import ranker_analyses
from viscoref.report.corpus import corpus
from viscoref.report.gallery import Gallery
from viscoref.report.ranker_examples import ranker_views
from viscoref.report.resolver_examples import resolver_views
from viscoref.report.scores import task_scores

_FOLDER = Path(__file__).parent
_SCRIPTS = ("elements.js", "resolver_example.js", "ranker_example.js", "examples.js")


def render_page(workspace: Workspace, synthetic: bool, compared: Mapping[Task, Differences]) -> str:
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
    gallery = Gallery(workspace)
    views = [*resolver_views(workspace, gallery), *ranker_views(workspace, gallery)]
    dialog = task_scores(workspace, "dialog", compared["dialog"])
    script = "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return environment.get_template("page.html.jinja").render(
        profile=workspace.settings.profile,
        corpus=corpus(workspace),
        published=published,
        examples={"views": views, "pictures": gallery.pictures, "pronouns": PRONOUNS},
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        coref=task_scores(workspace, "coref", compared["coref"]),
        dialog=dialog,
        analyses=dialog and ranker_analyses(workspace, dialog, gallery),
    )


def _score(value: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{digits}f}"
