"""Resolved dialogs as a page of their own, or as a frame in a notebook."""

import html
from collections.abc import Sequence
from dataclasses import asdict

from viscoref.dialogs.dialog import Dialog
from viscoref.report.dialog_views import Fields, dialog_view
from viscoref.report.rendering import render
from viscoref.resolving.results import Resolution


def dialogs_page(views: Sequence[Fields], title: str = "", synthetic: bool = False) -> str:
    return render("dialogs.html.jinja", ["dialog_card.js", "dialogs.js"], synthetic, views=views, title=title)


def notebook_frame(dialog: Dialog, resolution: Resolution) -> str:
    """The frame keeps our styles and the notebook's apart."""
    page = html.escape(dialogs_page([dialog_view(dialog, asdict(resolution))]))
    style = "width:100%;height:360px;border:0"
    return f'<iframe title="A resolved dialog" style="{style}" srcdoc="{page}"></iframe>'
