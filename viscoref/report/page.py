"""The report of a run."""

from collections.abc import Mapping

from viscoref.core.paths import Workspace
from viscoref.core.settings import Task
from viscoref.english.pronouns import PRONOUNS
from viscoref.pipelines.evaluation.comparisons import Differences
from viscoref.report import published
from viscoref.report.analyses import ranker_analyses
from viscoref.report.corpus import corpus
from viscoref.report.gallery import Gallery
from viscoref.report.ranker_examples import ranker_views
from viscoref.report.rendering import render
from viscoref.report.resolver_examples import resolver_views
from viscoref.report.scores import task_scores

_SCRIPTS = ("example_parts.js", "resolver_example.js", "ranker_example.js", "examples.js")


def render_page(workspace: Workspace, synthetic: bool, compared: Mapping[Task, Differences]) -> str:
    gallery = Gallery(workspace)
    views = [*resolver_views(workspace, gallery), *ranker_views(workspace, gallery)]
    dialog = task_scores(workspace, "dialog", compared["dialog"])
    return render(
        "page.html.jinja",
        _SCRIPTS,
        synthetic,
        profile=workspace.settings.profile,
        corpus=corpus(workspace),
        published=published,
        examples={"views": views, "pictures": gallery.pictures, "pronouns": PRONOUNS},
        coref=task_scores(workspace, "coref", compared["coref"]),
        dialog=dialog,
        analyses=dialog and ranker_analyses(workspace, dialog, gallery),
    )
