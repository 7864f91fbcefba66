"""The page that `viscoref serve` has at `/`."""

from functools import cache

from viscoref.report.rendering import render


@cache
def serving_page() -> str:
    return render("serving.html.jinja", ["dialog_card.js", "serving.js"])
