"""Simulated workers who answer from VisPro's labels. `pytest -s` prints the figures of docs/surveys.md."""

import random
from functools import partial
from pathlib import Path

import pytest

from tests.survey.simulated import at_random, listed, records_in, rows_of, save
from viscoref.corpora.records import PronounType
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.scores.muc import muc
from viscoref.survey.adjudication import adjudicate
from viscoref.survey.design import design_surveys
from viscoref.survey.dialogs import Answer, SurveyDialog, clusters_of
from viscoref.survey.keys import write_key

NOTHING = Answer(PronounType.NON_REFERENTIAL)


def answers_of(record):
    return {
        info["current_pronoun"][0]: Answer(
            PronounType(info["reference_type"]), frozenset(map(tuple, info["correct_NPs"]))
        )
        for info in record["pronoun_info"]
    }


class Study:
    """Surveys on VisPro's own tokens and phrases, so that any loss is adjudication's."""

    def __init__(self, path):
        self.records = {record["doc_key"]: record for record in records_in(path)}
        self.gold = {name: answers_of(record) for name, record in self.records.items()}
        dialogs = []
        for name, record in self.records.items():
            phrases = {tuple(span) for info in record["pronoun_info"] for span in info["candidate_NPs"]}
            dialogs.append(SurveyDialog(name, record["image_file"], record["sentences"], sorted(phrases)))
        self.key = design_surveys(dialogs, 1, set())

    def right(self, dialog, question):
        if question.expected:
            return listed(question.expected)
        return self.gold[dialog.key].get(question.word, NOTHING)

    def erring(self, seed, share):
        """That share of the answers is wrong, the checkpoints' included."""
        rng, given = random.Random(seed), {}

        def answer_to(dialog, question):
            answer = right = self.right(dialog, question)
            if rng.random() < share:
                while answer == right:
                    answer = at_random(rng, dialog, question)
            given.setdefault(dialog.key, {})[question.word] = answer
            return answer

        return answer_to, given

    def run(self, folder, workers, min_answers):
        (folder / "batch-001").mkdir()
        write_key(folder / "batch-001", self.key)
        paths = [save(folder / f"{n}.csv", rows_of(self.key, f"w{n}", one)) for n, one in enumerate(workers)]
        report = adjudicate(folder, paths, folder, min_answers)
        return report, {record["doc_key"]: record for record in records_in(*map(Path, report["files"]))}

    def closeness(self, answers, names):
        """Percent of right types, percent of pronouns that are wholly right, and MUC F1."""
        pairs = [(answers[name][word], right) for name in names for word, right in self.gold[name].items()]
        gold, given = (
            [{(name, span) for span in cluster} for name in names for cluster in clusters_of(side[name])]
            for side in (self.gold, answers)
        )
        types = sum(answer.type == right.type for answer, right in pairs)
        whole = sum(answer == right for answer, right in pairs)
        return (
            round(100 * types / len(pairs), 1),
            round(100 * whole / len(pairs), 1),
            round(muc(gold, given).f1, 1),
        )


@pytest.fixture(scope="module")
def study(shared):
    return Study(shared / "data/train.vispro.1.1.jsonlines")


def test_workers_without_error_give_back_the_labels(study, tmp_path):
    report, records = study.run(tmp_path, [study.right] * 4, 4)
    print({name: value for name, value in report.items() if name != "files"})
    unlabelled, other_flags = [], []
    for name, original in study.records.items():
        ours = {info["current_pronoun"][0]: info for info in records[name]["pronoun_info"]}
        for info in original["pronoun_info"]:
            found = ours.pop(info["current_pronoun"][0])
            assert found["reference_type"] == info["reference_type"]
            assert found["correct_NPs"] == sorted(info["correct_NPs"])
            assert found["candidate_NPs"] == sorted(info["candidate_NPs"])
            if found["not_discussed"] != info["not_discussed"]:
                other_flags.append((original, info["current_pronoun"]))
        unlabelled += [study.key.dialogs[name].words[word : word + 2] for word in ours]
    print(len(other_flags), "not_discussed flags differ")
    # These stand for "it's", and VisPro has no label for them.
    assert unlabelled == [["Its", "a"]] * 3
    # VisPro's cluster there has a phrase after its last pronoun, which is no pronoun's antecedent.
    for original, pronoun in other_flags:
        (cluster,) = [cluster for cluster in original["clusters"] if pronoun in cluster]
        assert max(cluster) not in [info["current_pronoun"] for info in original["pronoun_info"]]
    assert (report["agreement"], report["ties"]) == (100, 0)


@pytest.mark.parametrize("min_answers", [3, 1])
def test_the_result_is_closer_than_any_worker_who_errs(study, tmp_path, min_answers):
    workers, given = zip(*(study.erring(seed, 0.15) for seed in range(4)), strict=True)
    report, records = study.run(tmp_path, workers, min_answers)
    result = study.closeness({name: answers_of(record) for name, record in records.items()}, records)
    alone = [study.closeness(answers, records) for answers in given]
    print(len(records), "dialogs:", result, "against", alone, "agreement", report["agreement"])
    assert len(records) > 350
    for scores in alone:
        assert all(ours > theirs + 3 for ours, theirs in zip(result, scores, strict=True))


@pytest.mark.parametrize("habit", ["random", "nearest phrase", "always nothing"])
def test_a_careless_worker_is_mostly_dropped(study, tmp_path, habit):
    careless, limit = {
        "random": (partial(at_random, random.Random(0)), 0.1),
        "nearest phrase": (
            lambda d, q: listed(*d.candidates(q.word)[-1:]) if d.candidates(q.word) else NOTHING,
            0.3,
        ),
        "always nothing": (lambda dialog, question: NOTHING, 0),
    }[habit]
    report, _ = study.run(tmp_path, [careless], 1)
    print(habit, report["submissions"], report["answers"])
    assert report["answers"]["kept"] <= limit * report["answers"]["received"]


def test_the_lexicons_phrases_offer_nearly_every_antecedent(study):
    """What a survey can't give back when it finds the phrases itself."""
    analyser, exact, touched = LexiconAnalyser(), [], []
    for name, record in study.records.items():
        offered, offset = [], 0
        for words in record["sentences"]:
            offered += [(first + offset, last + offset) for first, last in analyser.phrases_of(words)]
            offset += len(words)
        for first, last in (span for answer in study.gold[name].values() for span in answer.antecedents):
            exact.append((first, last) in offered)
            touched.append(any(start <= last and first <= end for start, end in offered))
    print(f"of {len(exact)} antecedents, {sum(exact)} are offered exactly and {sum(touched)} with any bounds")
    assert sum(touched) > 0.95 * len(touched)
