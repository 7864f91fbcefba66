"""How strongly the resolver ties each phrase of a dialog to each object, for the report's heat maps."""

from typing import Any

from viscoref.core.files import seed_from
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.records import CorefDialog
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.interface import ResolverNetwork


def alignment(model: ResolverNetwork, dialog: CorefDialog, protocol: CorefProtocol) -> dict[str, Any] | None:
    """A row of percentages for each mention, with "null" first. None if the objects play no part."""
    if not model.reads_words:
        return None
    one = build_input(dialog, protocol, model.info.negatives, seed_from(dialog.key))
    if not (one.objects and one.pronouns and model.info.settings.visual_weight):
        return None
    [decoded] = model.decode([one], align=True)
    if decoded.alignment is None:
        return None
    return {
        "objects": [" ".join(words) for words in one.objects],
        "mentions": [(first + one.offset, last + one.offset) for first, last in decoded.mentions],
        "rows": (100 * decoded.alignment).round().astype(int).tolist(),
    }
