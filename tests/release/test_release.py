"""Today's code opens all that the releases stored, and runs the programs of the last one's manual."""

import json

import pytest
from PIL import Image

from tests.corpora.samples import save_lines
from tests.faults.processes import started
from tests.release.installing import FIRST, LAST, users_programs
from tests.rounding import rounded
from tests.workspaces import change, viscoref
from viscoref.core.files import folder_digest, read_json
from viscoref.pipelines.tracking.runs import Tracker

pytestmark = pytest.mark.slow


def without_added_keys(ours, theirs):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return {key: without_added_keys(ours[key], theirs[key]) for key in ours if key in theirs}
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return list(map(without_added_keys, ours, theirs))
    return ours


def without(value, key):
    if isinstance(value, dict):
        return {name: without(inner, key) for name, inner in value.items() if name != key}
    return [without(inner, key) for inner in value] if isinstance(value, list) else value


def assert_same(ours, theirs):
    for part in ours.keys() & theirs.keys():
        assert without_added_keys(ours[part], theirs[part]) == rounded(theirs[part], within=1e-4), part


def test_its_models_and_the_manuals_programs_give_the_same_results(released, stored, release, releases):
    theirs = read_json(stored / f"{LAST}.json")
    resolution, _ = theirs["champions"]["resolver"]
    assert any(one["antecedents"] and not one["unchanged"] for one in resolution["pronouns"])
    assert any(one["objects"] for one in resolution["pronouns"]) or release.commit == FIRST
    assert (len(theirs["programs"]), len(theirs["commands"])) == (2, 16)
    assert set(theirs["resolvers"]) == set(theirs["rankers"]) == set(released.settings.run.coref)

    ours = json.loads(users_programs(released.root, releases[LAST].docs))
    assert ours.keys() == theirs.keys()
    assert_same(ours, theirs)
    if release.commit == FIRST:  # the last release corrected the wording of its rewrites
        assert_same(ours, without(read_json(stored / f"{FIRST}.json"), "rewritten"))
    details = released.evaluation("dialog", "main") / "details"
    assert read_json(released.root / "ranks.json") == read_json(details / "ranks.json")
    assert (released.root / "clusters.jsonlines").read_text() == (
        released.root / "ours.jsonlines"
    ).read_text()


def test_a_run_reruns_nothing_and_a_new_picture_is_all_that_is_detected(released):
    before, done = folder_digest(released.output("")), viscoref(released.root, "run")
    assert "Running stage" not in done.stderr and "Answer ranking" in done.stdout
    assert folder_digest(released.output("")) == before

    Image.new("RGB", (64, 48), "red").save(released.data / "new.jpg")
    assert "22 pictures were detected before; 1 is left" in viscoref(released.root, "run", "detect").stderr


def test_its_survey_answers_give_the_same_labels(released, stored, tmp_path):
    done = viscoref(released.root, "adjudicate", "--out", tmp_path, "--json")
    assert json.loads(done.stdout)["dialogs"] == 6
    assert folder_digest(tmp_path) == folder_digest(stored / "labels")


def assert_the_manuals_models_were_trained_and_compared(workspace, task):
    table = json.loads(viscoref(workspace.root, "compare", task, "--json").stdout)["tables"][0]
    main, mine = ({row["system"]: row for row in table["rows"]}[name] for name in ("main", "mine"))
    ours, theirs = (row["scores"][table["main_score"]] for row in (mine, main))
    assert (mine["seeds"], mine["difference"]["difference"]) == (1, pytest.approx(ours - theirs))
    tracker = Tracker(workspace)
    newest, _ = tracker.client.search_runs([tracker.experiments()[task]], "tags.variant = 'mine'")
    assert pytest.approx(ours) in newest.data.metrics.values() and "loss" in newest.data.metrics


def test_retraining_replaces_its_champion_and_rollback_restores_it_even_if_moved(released, stored, release):
    # The word matcher lets the challenger win by far more than luck in training could change.
    change(released.root, train_coref={"seed": 1}, train_dialog={"matcher_epochs": 3})
    save_lines(
        released.data / "dialogs.jsonl", [{"caption": "a quokka", "turns": ["Is it asleep?", "Sound asleep"]}]
    )
    done = viscoref(released.root, "retrain", "--json")
    resolver, ranker = json.loads(done.stdout)["decisions"]
    assert "Stage 'detect' didn't change" in done.stderr
    assert (resolver["champion_version"], resolver["evidence"]["frozen_dialogs"]) == (1, 12)
    assert (ranker["champion_version"], ranker["outcome"]) == (1, "promoted")
    scores = read_json(released.evaluation("dialog", "main") / "scores.json")
    assert ranker["evidence"]["challenger_score"] == pytest.approx(scores["mrr"], abs=0.2)
    assert ranker["drift"]["new_dialogs"] == 1 and ranker["drift"]["unseen_words"] > 0
    assert "Nothing has changed" in viscoref(released.root, "retrain").stdout
    if release.commit == LAST:
        for task in ("coref", "dialog"):
            assert_the_manuals_models_were_trained_and_compared(released, task)
    assert "version 1 is champion again" in viscoref(released.root, "rollback").stdout

    moved = released.root.rename(released.root.with_name("moved"))
    ours, theirs = json.loads(users_programs(moved)), read_json(stored / f"{LAST}.json")
    assert_same(ours, {part: theirs[part] for part in ("champions", "served")})


@pytest.mark.parametrize("release", [pytest.param(LAST, marks=pytest.mark.xdist_group(LAST))], indirect=True)
def test_a_log_that_it_left_unfinished_is_started_again(released, release):
    save_lines(released.root / "log.jsonl", [{"turns": ["Is the dog wet?", "Yes, it is"]}] * 2000)
    out = released.root / "out.jsonl"
    arguments = ("resolve", "log.jsonl", "--out", out, "--model", "outputs/train_coref/main")
    with started(released.root, release.command, *arguments) as run:
        run.wait_for(lambda: out.exists() and out.stat().st_size, "its first line", 0.005)
        run.kill()
    assert "standalone" not in out.read_text()
    assert "starting again" in viscoref(released.root, *arguments).stderr
    lines = list(map(json.loads, out.read_text().splitlines()))
    assert [line["id"] for line in lines if "standalone" in line] == list(range(1, 2001))
