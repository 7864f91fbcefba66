"""Retraining through the real DAG, which the quick tests stand a copy of finished models in for."""

import json
import shutil

import pytest

from tests.workspaces import change, viscoref
from viscoref.core.files import read_json

pytestmark = pytest.mark.slow


def test_new_dialogs_cost_only_their_own_analysis_and_get_a_decision(copy):
    # Its own copy of the data, as the other tests read theirs meanwhile.
    shutil.copytree(copy.data, copy.root / "data", dirs_exist_ok=True)
    copy = change(copy.root, run={"coref": []}, acquire={"folder": "data"})
    (first,) = json.loads(viscoref(copy.root, "retrain", "--json").stdout)["decisions"]
    scores = read_json(copy.evaluation("dialog", "main") / "scores.json")
    assert first["outcome"] == "promoted"
    assert first["evidence"]["challenger_score"] == pytest.approx(scores["mrr"], abs=0.2)

    own = {"caption": "a quokka", "turns": ["Is the quokka asleep?", "Sound asleep"]}
    (copy.data / "dialogs.jsonl").write_text(json.dumps(own))
    done = viscoref(copy.root, "retrain", "--json")
    assert "(3 new)" in done.stderr and "Stage 'detect' didn't change" in done.stderr
    (second,) = json.loads(done.stdout)["decisions"]
    assert second["drift"]["new_dialogs"] == 1 and second["drift"]["unseen_words"] > 0
    assert "Nothing has changed" in viscoref(copy.root, "retrain").stdout
