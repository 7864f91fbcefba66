"""Val dialogs with each round's best-ranked answers, and the rank of the true one."""

from collections.abc import Iterator, Mapping
from typing import Any

from viscoref.core.paths import Workspace
from viscoref.corpora.predictions import read_ranks
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import StoredStrings, Strings
from viscoref.corpora.tables import DIALOGS
from viscoref.english.pronouns import find_pronouns
from viscoref.pipelines.evaluation.sample import RANKER_DIALOGS, sample
from viscoref.report.gallery import Gallery

_TOP_ANSWERS = 5


def ranker_views(workspace: Workspace, gallery: Gallery) -> Iterator[dict[str, Any]]:
    """One for each variant."""
    if not workspace.settings.run.dialog:
        return
    shown = sample(
        list(DIALOGS.read_folder(workspace.output("options") / "val")), RANKER_DIALOGS, gallery.has
    )
    strings = StoredStrings(workspace.output("analyse"))
    for variant in workspace.settings.run.dialog:
        ranked = read_ranks(workspace.evaluation("dialog", variant) / "details" / "ranks.json")
        ranks = {(found.picture, found.round_id): found.ranks for found in ranked}
        yield {
            "task": "dialog",
            "name": f"Ranker: {variant}",
            "dialogs": [
                _example(dialog, ranks, strings) | {"picture": gallery.add(dialog.picture)}
                for dialog in shown
            ],
        }


def _example(dialog: Dialog, ranks: Mapping[tuple[str, int], list[int]], strings: Strings) -> dict[str, Any]:
    cases = []
    for number, round_ in enumerate(dialog.rounds):
        if round_.options is None or round_.true_option is None:
            continue
        given, question = ranks[dialog.picture, number + 1], round_.question
        top = [option for _, option in sorted(zip(given, round_.options, strict=True))[:_TOP_ANSWERS]]
        *answers, true = (text for text, _ in strings.lookup([*top, round_.options[round_.true_option]]))
        cases.append(
            {
                "round": number,
                "pronouns": sorted({question[start:end].lower() for start, end in find_pronouns(question)}),
                "right": given[round_.true_option] == 1,
                "rank": given[round_.true_option],
                "top": answers,
                "answer": true,
            }
        )
    return {
        "key": dialog.picture,
        "caption": dialog.caption,
        "rounds": [(round_.question, round_.answer) for round_ in dialog.rounds],
        "cases": cases,
    }
