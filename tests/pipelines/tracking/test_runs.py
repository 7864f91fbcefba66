from tests.workspaces import change
from viscoref.core.provenance import git
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.workspace.creating import create_workspace


def test_a_run_says_who_made_it_what_they_changed_and_how_it_scored(tmp_path):
    create_workspace(tmp_path, "cpu", None)
    git(tmp_path, "config", "user.name", "Ann")
    mine = {"steps": 7, "encoder": "/home/ann/bert", "own_settings": {"width": 3}, "system": "mine:Mine"}
    workspace = change(
        tmp_path, variants={"dialog": {"main": {"seed": 4}, "mine": mine}}, detect={"short_side": 64}
    )
    tracker = Tracker(workspace)

    def logged(task, variant, scores, *upstream, **inherited):
        settings = workspace.settings.variant(task, variant).identity | inherited
        settings |= workspace.settings.model_dump(include={"analyse", *upstream})
        with tracker.start(task, variant, False, settings, {}) as run:
            run.log_curve([{"step": 1, "loss": 2.0}] * (task == "dialog"))
            run.log_scores(scores)
        return tracker.client.get_run(run.id)

    run = logged("dialog", "main", {"mrr": 50.0, "mrr_interval": {"low": 40.0}, "rounds": 9}, "detect")
    assert (run.info.run_name, run.info.user_id) == ("main, seed 4, detect.short_side=64", "Ann")
    assert list(run.data.metrics.items()) == [("score", 50), ("loss", 2), ("score/mrr", 50)]
    name = logged("dialog", "mine", {}).info.run_name
    assert set(name.split(", ")) == {
        *("mine", "seed 0", "system=mine:Mine", "encoder=.../bert", "steps=7", "own_settings.width=3")
    }
    run = logged("coref", "end_to_end", {"pool": {"f1": 70.0, "recall": 1.0}, "resolved": {"f1": 60.0}})
    assert run.info.run_name == "end_to_end, seed 0"
    assert run.data.metrics == {"score": 60, "score/resolved/f1": 60, "score/pool/f1": 70}
    # Its F1 under a paper's protocol can't be set beside one as resolved.
    assert "score" not in logged("coref", "nearest_agreeing", {"pool": {"f1": 70.0}}).data.metrics
    assert logged("coref", "main", {}, encoder="of/ready").info.run_name == "main, seed 0"
