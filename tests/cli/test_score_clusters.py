import json
import random
from functools import partial
from pathlib import Path

import pytest
from scorch import scores as scorch

from tests.cli.running import run_command
from tests.corpora.chat_samples import CONLL, chat
from tests.corpora.samples import coref_prediction, save_lines, vd_ref, vispro
from viscoref.corpora.conll import conll_text

INDEPENDENT = {"muc": scorch.muc, "b_cubed": scorch.b_cubed, "ceaf_e": scorch.ceaf_e}


@pytest.fixture
def score(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    save_lines(Path("gold"), [chat()])
    return partial(run_command, capsys, "score", "clusters")


def predicted(*clusters, key="c1", name="predicted"):
    return save_lines(Path(name), [{"doc_key": key, "predicted_clusters": clusters}])


def assert_agrees_with_scorch(scores, golds, predictions):
    """scorch scores one document, so the documents are joined with their mentions kept apart."""
    key, response = (
        [{(one["doc_key"], *span) for span in cluster} for one in side for cluster in one["clusters"]]
        for side in (golds, predictions)
    )
    assert list(scores) == [*INDEPENDENT, "conll_f1"]
    f1s = []
    for name, measure in INDEPENDENT.items():
        recall, precision, f1 = (100 * value for value in measure(key, response))
        assert scores[name] == pytest.approx({"precision": precision, "recall": recall, "f1": f1})
        f1s.append(f1)
    assert scores["conll_f1"] == pytest.approx(sum(f1s) / 3)


def regrouped(spans, count, rng):
    groups = [rng.randrange(count) for _ in spans]
    return [[span for span, group in zip(spans, groups, strict=True) if group == one] for one in set(groups)]


@pytest.mark.parametrize("seed", range(20))
def test_random_clusters_score_as_in_scorch(score, seed):
    rng, spans = random.Random(seed), [[word, word] for word in range(14)]
    golds, predictions = (
        [
            {
                "doc_key": key,
                "clusters": regrouped(rng.sample(spans, rng.randrange(14)), rng.randint(1, 6), rng),
            }
            for key in "abcd"
        ]
        for _ in range(2)
    )
    scores = score(save_lines(Path("a"), golds), save_lines(Path("b"), predictions[::-1]), "--json").json
    assert_agrees_with_scorch(scores, golds, predictions)


def test_spoilt_mudoco_scores_as_in_scorch_in_either_format(score, shared):
    """scorch's time grows with the square of the number of clusters, so it checks the file in parts."""
    rng, lines = random.Random(0), (shared / "checks/mudoco/val.jsonlines").read_text().splitlines()
    for start in range(0, len(lines), 50):
        golds, predictions = list(map(json.loads, lines[start : start + 50])), []
        for gold in golds:
            kept = [[span for span in cluster if rng.random() < 0.8] for cluster in gold["clusters"]]
            mixed = [span for cluster in kept[:2] for span in cluster]
            mixed += [[0, 0]] * all([0, 0] not in cluster for cluster in kept)
            predictions.append(gold | {"clusters": [*regrouped(mixed, 2, rng), *filter(None, kept[2:])]})
        for name, side in (("a", golds), ("b", predictions)):
            save_lines(Path(name), side)
            texts = (
                conll_text(
                    (one["doc_key"], 0), one["sentences"], "-" * len(one["sentences"]), one["clusters"]
                )
                for one in side
            )
            Path(f"{name}.conll").write_text("".join(texts), encoding="utf-8")
        scores = score("a", "b.conll", "--json").json
        assert 30 < scores["conll_f1"] < 95 and score("a.conll", "b", "--json").json == scores
        assert_agrees_with_scorch(scores, golds, predictions)


def test_the_table_and_a_prediction_of_nothing(score):
    assert ["CoNLL", "100.00"] in score("gold", "gold").rows
    assert score("gold", predicted(), "--json").json["conll_f1"] == 0


def test_singletons_count_unless_they_are_switched_off(score):
    path = predicted(*chat()["clusters"], [[4, 4]])
    assert score("gold", path, "--json").json["ceaf_e"]["precision"] == pytest.approx(200 / 3)
    assert score("gold", path, "--no-singletons", "--json").json["conll_f1"] == 100


def test_a_repeated_mention_counts_once_with_a_warning(score):
    first, second = chat()["clusters"]
    done = score("gold", predicted([*second, [5, 5]], [*first, first[0]]), "--json")
    assert done.json["conll_f1"] == 100 and "lists a mention twice" in done.err


def test_predicted_clusters_are_scored_and_not_the_gold_ones_beside_them(score):
    both = save_lines(Path("both"), [chat() | {"predicted_clusters": []}])
    assert score(both, both, "--json").json["conll_f1"] == 0


@pytest.mark.parametrize("key", ["c1", "c1_0"])
def test_conlls_first_part_has_either_key(score, key):
    Path("conll").write_text(CONLL)
    lines = save_lines(Path("lines"), [chat(key)])
    assert score("conll", lines, "--json").json["conll_f1"] == 100
    assert score(lines, "conll", "--json").json["conll_f1"] == 100


def test_vispro_with_a_pools_phrase_and_vd_ref_are_scored(score):
    linked = coref_prediction() | {"predicted_clusters": [[[3, 4], [7, 7], [22, 23]]]}
    scores = score(save_lines(Path("a"), [vispro()]), save_lines(Path("b"), [linked]), "--json").json
    assert (scores["muc"]["precision"], scores["muc"]["recall"]) == (50, 100)
    found = predicted([[0, 2], [5, 5]], key="vd-ref:9:1")
    assert score(save_lines(Path("a"), [vd_ref()]), found, "--json").json["conll_f1"] == 100


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([chat("other")], "1 dialog has no prediction, such as c1"),
        ([chat(), chat("other")], "1 prediction has no dialog"),
        ([chat(name="Ann Lee")], "c1 has 17 tokens, and its prediction has 18"),
        ([{"doc_key": "c1", "clusters": [[[16, 17]]]}], "ends at token 17, but the last is 16"),
        ([{"doc_key": "c1", "clusters": [[[3, 2]]]}], "no inclusive span"),
        ([{"doc_key": "c1"}], "line 1: it has no predicted_clusters or clusters"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(score, records, cause):
    assert cause in score("gold", save_lines(Path("predicted"), records)).error
