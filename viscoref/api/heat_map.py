"""Figure 7 of Yu et al. for any dialog: how strongly the resolver ties each phrase to each object."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from viscoref.core.errors import InputError
from viscoref.core.files import whole_file
from viscoref.core.settings import is_import_path
from viscoref.corpora.records import CorefDialog
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.pipelines.evaluation.alignments import alignment

FORMATS = ("png", "svg", "pdf")
MAX_PHRASES = 200
_CELL_INCHES = (0.7, 0.25)


def draw_heat_map(model: ResolverNetwork, dialog: CorefDialog, target: Path) -> None:
    if is_import_path(system := model.info.settings.system):
        raise InputError(f"{system} doesn't say how it ties phrases to objects; name another model")
    if not model.reads_words:
        raise InputError("this model has only a pointer, which ties nothing to objects; name another")
    if not model.info.settings.visual_weight:
        raise InputError("this model's visual_weight is 0, so it ties nothing to objects; name another")
    if (found := alignment(model, dialog, "caption")) is None:
        raise InputError("a heat map needs a pronoun in the dialog and an object in its picture")
    phrases = [" ".join(dialog.words[first : last + 1]) for first, last in found["mentions"]]
    if len(phrases) > MAX_PHRASES:
        raise InputError(
            f"the dialog has {len(phrases):,} phrases, and a heat map shows {MAX_PHRASES}; shorten it"
        )
    figure = _figure(phrases, ["null", *found["objects"]], found["rows"])
    if model.info.synthetic:
        figure.suptitle("By a model trained on synthetic data", fontsize="small")
    with whole_file(target) as draft:
        figure.savefig(draft, format=target.suffix[1:].lower(), dpi=120)


def _figure(phrases: Sequence[str], objects: Sequence[str], percentages: list[list[int]]) -> Figure:
    size = (3 + _CELL_INCHES[0] * len(objects), 1.5 + _CELL_INCHES[1] * len(phrases))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(objects)), objects, rotation=40, ha="left")
    axes.set_yticks(range(len(phrases)), phrases, parse_math=False)
    axes.set_xlabel("Percent of each phrase's alignment")
    for row, values in enumerate(percentages):
        for column, value in enumerate(values):
            axes.text(
                column, row, str(value), ha="center", va="center", color="white" if value > 55 else "black"
            )
    return figure
