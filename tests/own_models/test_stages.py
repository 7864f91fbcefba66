"""The manual's models in the real stages, beside the demo's own."""

import json

import pytest

from tests.api.workspaces import twin_of
from tests.models.tiny import save_tiny_bert
from tests.own_models.manual import follow_the_manual
from tests.workspaces import change, viscoref
from viscoref.pipelines.tracking.runs import Tracker


@pytest.mark.slow
@pytest.mark.parametrize(("task", "metric"), [("coref", "score/pool/f1"), ("dialog", "score/mrr")])
def test_it_is_trained_scored_tracked_and_compared(tiny_run, tmp_path, task, metric):
    root = twin_of(tiny_run, tmp_path / "twin").root
    follow_the_manual(root, save_tiny_bert(tmp_path / "bert"))
    workspace = change(root, **{f"train_{task}": {"steps": 4}})
    for stage in ("train", "evaluate"):
        viscoref(root, "stage", f"{stage}_{task}", "mine")

    table = json.loads(viscoref(root, "compare", task, "--json").stdout)["tables"][0]
    main, mine = ({row["system"]: row for row in table["rows"]}[name] for name in ("main", "mine"))
    ours, theirs = (row["scores"][table["main_score"]] for row in (mine, main))
    assert (mine["seeds"], mine["difference"]["difference"]) == (1, pytest.approx(ours - theirs))
    tracker = Tracker(workspace)
    (run,) = tracker.client.search_runs([tracker.experiments()[task]])
    assert run.data.metrics[metric] == pytest.approx(ours)
    assert "loss" in run.data.metrics
