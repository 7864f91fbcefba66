"""The page that `viscoref serve` has at `/`."""

from functools import cache

from viscoref.report.rendering import render

# The page accepts this type, and so gets the dialog as it was read beside its result.
VIEW_TYPE = "application/vnd.viscoref.view+json"


@cache
def serving_page() -> str:
    return render("serving.html.jinja", ["dialog_card.js", "serving.js"], view_type=VIEW_TYPE)
