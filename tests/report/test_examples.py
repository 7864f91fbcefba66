"""Which dialogs are shown, and the verdicts on them."""

import pytest

from viscoref.core.files import read_json
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog, Dialog, Pronoun, PronounType
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.pipelines.evaluation.sample import RESOLVER_DIALOGS, sample
from viscoref.report.resolver_examples import example

A_DOG, A_BED, DOG, SUNNY_IT, WET_IT, NEGATIVE = (0, 1), (3, 4), (1, 1), (6, 6), (9, 9), (11, 12)
DIALOG = CorefDialog(
    key="one",
    source="vispro",
    picture="1",
    sentences=[text.split() for text in ("a dog on a bed", "is it sunny", "yes it drips")],
    speakers=["caption", "question", "answer"],
    caption_phrases=[A_DOG, A_BED],
    objects=None,
    pronouns=[
        Pronoun(6, PronounType.NON_REFERENTIAL, [A_DOG, A_BED], [], False),
        Pronoun(9, PronounType.LISTED, [A_DOG, A_BED], [A_DOG], True),
    ],
    clusters=[[A_DOG, WET_IT]],
)


@pytest.mark.parametrize(
    ("chains", "right", "antecedents"),
    [
        ([[A_DOG, WET_IT]], [True, True], [A_DOG]),
        ([[DOG, WET_IT]], [True, True], [DOG]),
        ([], [True, False], []),
        ([[A_BED, WET_IT]], [True, False], [A_BED]),
        ([[A_DOG, WET_IT, NEGATIVE]], [True, False], [A_DOG, NEGATIVE]),
        ([[A_DOG, SUNNY_IT, WET_IT]], [False, True], [A_DOG]),
    ],
    ids=["exact", "inside", "missed", "another", "one too many", "the weather linked"],
)
def test_verdicts(chains, right, antecedents):
    prediction = CorefPrediction(doc_key="one", predicted_clusters=chains, cdd_sentences=[["a", "bus"]])
    cases = example(DIALOG, prediction)["cases"]
    assert [case["right"] for case in cases] == right
    assert cases[1]["predicted"]["antecedents"] == antecedents


def test_a_mistake_names_its_phrases():
    chains = [[A_BED, WET_IT, NEGATIVE]]
    prediction = CorefPrediction(doc_key="one", predicted_clusters=chains, cdd_sentences=[["a", "bus"]])
    links = example(DIALOG, prediction)["cases"][1]["links"]
    assert links == {"correct": [], "wrong": [A_BED, NEGATIVE], "missed": [A_DOG]}


def test_the_sample_is_bounded_and_finds_the_few_pictures():
    dialogs = [Dialog(str(number), "", []) for number in range(500)]
    chosen = [dialog.picture for dialog in sample(dialogs, 10, {"7", "400"}.__contains__)]
    assert len(set(chosen)) == 10
    assert set(chosen[:2]) == {"7", "400"}
    assert len(sample(dialogs[:3], 10, bool)) == 3


@pytest.mark.parametrize("protocol", ["pool", "caption"])
def test_stored_alignments_have_a_distribution_for_each_pronoun(tiny_run, protocol):
    stored = read_json(tiny_run.evaluation("coref", "main") / "details" / f"{protocol}-alignments.json")
    dialogs = list(COREF_DIALOGS.read_folder(tiny_run.output("ingest") / "coref" / "test"))
    assert len(stored) == min(RESOLVER_DIALOGS, len(dialogs))
    aligned = [(dialog, stored[dialog.key]) for dialog in dialogs if stored.get(dialog.key)]
    assert aligned
    for dialog, found in aligned:
        assert all([pronoun.word] * 2 in found["mentions"] for pronoun in dialog.pronouns)
        for _, row in zip(found["mentions"], found["rows"], strict=True):
            assert len(row) == 1 + len(found["objects"])
            assert sum(row) == pytest.approx(100, abs=len(row) / 2)
