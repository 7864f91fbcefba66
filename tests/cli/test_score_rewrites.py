import json
import runpy
from random import Random

import pytest

from tests.cli.running import run_command
from tests.corpora.samples import save_lines

HISTORY = "Tell me about garage door openers and the motor."
# The turn, the person's rewrite, and ours.
CASES = {
    "right": ("Are they safe?", "Are garage door openers safe?", "Are the door openers safe?"),
    "too little": ("Are they safe?", "Are garage door openers safe?", "Are the openers safe?"),
    "another": ("Is it loud?", "Is the motor loud?", "Is the garage motor loud?"),
    "left": ("Is it loud?", "Is the motor loud?", "Is it loud?"),
    "kept": ("Got it, thanks!", "got it thanks", "Got it, thanks!"),
    "changed": ("Got it!", "Got it!", "Got the motor!"),
    "reworded": ("Is it loud?", "How loud is the motor?", "Is the motor loud?"),
}
VERDICTS = ("right", "wrong", "left", "kept", "changed")


@pytest.fixture
def score(tmp_path, capsys):
    def score(cases, results, *more):
        files = save_lines(tmp_path / "gold.jsonl", cases), save_lines(tmp_path / "ours.jsonl", results)
        return run_command(capsys, "score", "rewrites", *files, *more)

    return score


def records():
    cases = [
        {
            "id": key,
            "messages": [{"role": "user", "content": one} for one in (HISTORY, turn)],
            "rewrite": theirs,
        }
        for key, (turn, theirs, _) in CASES.items()
    ]
    return cases, [{"id": key, "rewritten": [HISTORY, ours]} for key, (_, _, ours) in CASES.items()]


def test_each_case_gets_its_verdict_whatever_the_results_order(score):
    cases, results = records()
    done = score(cases, results[::-1], "--json")
    assert [done.json[name] for name in (*VERDICTS, "unscored_ids")] == [1, 2, 1, 1, 1, ["reworded"]]
    assert (done.json["percent"]["wrong"], done.json["percent"]["kept"], done.json["f1"]) == (50, 50, 25)
    assert "1 case is not scored" in done.err and "reworded" in done.err
    assert "Percent right" in score(cases[:4], results[:4]).out
    assert score([cases[-1] | {"kind": "replace"}], results[-1:], "--json").json["right"] == 1


def test_results_that_do_not_belong_to_the_cases_are_refused(score):
    cases, results = records()
    assert "6 results for 7 cases" in score(cases, results[1:]).error
    assert "no prediction, such as right" in score(cases, [results[0] | {"id": "x"}, *results[1:]]).error
    assert "line 1" in score(cases, [{"id": "right", "error": "too long"}, *results[1:]]).error
    assert "no case replaces" in score(cases[-1:], results[-1:]).error


def test_it_agrees_with_the_reference(shared, score):
    reference, rng = runpy.run_path(str(shared / "checks" / "followups.py")), Random(0)
    cases = list(map(json.loads, (shared / "checks" / "followups.jsonl").read_text().splitlines()))
    ours = []
    for case in cases:
        turn, words = case["messages"][-1]["content"], case["rewrite"].split()
        ours.append(rng.choice([turn, case["rewrite"], f"{turn} bees", " ".join(words[::2])]))
    expected = reference["tally"](cases, ours)["all"]
    assert all(expected.values())
    for given in (cases, [{key: one for key, one in case.items() if key != "kind"} for case in cases]):
        found = score(given, [{"rewritten": [one]} for one in ours], "--json").json
        assert {name: found[name] for name in VERDICTS} == expected
