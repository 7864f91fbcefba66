"""The ranker's attention: Li and Moens's Figures 3 and 4 for every variant, and Figure 5 for the first."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from viscoref.core.files import read_json
from viscoref.core.paths import Workspace
from viscoref.report.charts import Chart, Line, linear
from viscoref.report.gallery import Gallery
from viscoref.report.scores import TaskScores


@dataclass(frozen=True)
class Analyses:
    charts: list[Chart]
    example: dict[str, Any] | None


def ranker_analyses(workspace: Workspace, scores: TaskScores, gallery: Gallery) -> Analyses:
    def line(variant: str, name: str, colour: str, plot: str, x: str, y: str) -> Line:
        points = read_json(workspace.evaluation("dialog", variant) / f"{plot}.json")
        return Line(name, colour, [(point[x], point[y]) for point in points])

    def lines(plot: str, x: str, y: str) -> list[Line]:
        every = (line(one.name, one.name, one.colour, plot, x, y) for one in scores.variants)
        return [one for one in every if one.points]

    first, charts = scores.variants[0].name, []
    distances, recalls = lines("distance", "distance", "attention"), lines("antecedents", "k", "recall")
    if distances:
        charts.append(linear("A question's attention, in %", "utterances back", distances))
    if recalls:
        chance = line(recalls[0].name, "chance", "colour-none", "antecedents", "k", "chance")
        charts.append(linear("Antecedent in the top k", "k subwords", [*recalls, chance]))
    example = read_json(workspace.evaluation("dialog", first) / "details" / "attention-example.json")
    return Analyses(charts, example and _shown(example, gallery))


def _shown(example: dict[str, Any], gallery: Gallery) -> dict[str, Any]:
    most = max(subword["attention"] for subword in example["pieces"] if not subword["is_the_pronoun"]) or 1
    subwords = [subword | {"shade": min(subword["attention"] / most, 1)} for subword in example["pieces"]]
    number = gallery.add(example["picture"])
    return example | {
        "sentences": [list(group) for _, group in groupby(subwords, lambda subword: subword["sentence"])],
        "address": None if number is None else gallery.pictures[number]["address"],
    }
