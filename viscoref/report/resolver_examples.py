"""Test dialogs with their gold and predicted chains, and a verdict on each pronoun."""

from collections.abc import Iterator
from typing import Any

from viscoref.core.files import read_json
from viscoref.core.paths import Workspace
from viscoref.corpora.predictions import CorefPrediction, read_coref_predictions
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.english.pronouns import PRONOUNS
from viscoref.report.gallery import Gallery
from viscoref.scores.coref import JudgedLinks, judge_links


def resolver_views(workspace: Workspace, gallery: Gallery) -> Iterator[dict[str, Any]]:
    """One for each variant and protocol, of the dialogs for which evaluate_coref kept alignments."""
    test = COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "test")
    dialogs = {dialog.key: dialog for dialog in test}
    for variant in workspace.settings.run.coref:
        details = workspace.evaluation("coref", variant) / "details"
        for protocol in workspace.settings.evaluate_coref.protocols:
            if not (details / f"{protocol}.jsonlines").exists():
                continue
            found = {one.doc_key: one for one in read_coref_predictions(details / f"{protocol}.jsonlines")}
            yield {
                "task": "coref",
                "name": f"Resolver: {variant}, {protocol} protocol",
                "protocol": protocol,
                "dialogs": [
                    example(dialogs[key], found[key])
                    | {"alignment": alignment, "picture": gallery.add(dialogs[key].picture)}
                    for key, alignment in read_json(details / f"{protocol}-alignments.json").items()
                ],
            }


def example(dialog: CorefDialog, prediction: CorefPrediction) -> dict[str, Any]:
    return {
        "key": dialog.key,
        "sentences": dialog.sentences,
        "speakers": dialog.speakers,
        "negatives": prediction.cdd_sentences,
        "gold": dialog.clusters or [],
        "predicted": prediction.predicted_clusters,
        # The official score passes over a pronoun with no antecedent, so there the strict one judges.
        "cases": [
            _case(dialog, prediction, pronoun, official if pronoun.type == PronounType.LISTED else strict)
            for pronoun, official, strict in judge_links(dialog, prediction)
        ],
    }


def _case(
    dialog: CorefDialog, prediction: CorefPrediction, pronoun: Pronoun, links: JudgedLinks
) -> dict[str, Any]:
    word, words = pronoun.word, dialog.words
    chain = next((chain for chain in prediction.predicted_clusters if (word, word) in chain), [])
    return {
        "word": word,
        "pronouns": [words[word].lower()],
        "right": not (links.wrong or links.missed),
        "links": links._asdict(),
        "gold": {"type": pronoun.type, "antecedents": pronoun.antecedents},
        "predicted": {
            "type": dict(prediction.pronoun_types).get(word),
            "antecedents": [
                (first, last)
                for first, last in chain
                if first >= len(words)
                or (first < word and (first < last or words[first].lower() not in PRONOUNS))
            ],
        },
    }
