import shutil

import pytest

from tests.cli.running import run_command
from tests.workspaces import dvc


@pytest.mark.slow
def test_each_experiment_has_its_own_scores(tiny_run, tmp_path, monkeypatch, capsys):
    root = shutil.copytree(tiny_run.root, tmp_path / "copy", symlinks=True)
    monkeypatch.chdir(root)
    assert "has no experiments" in run_command(capsys, "compare", "--experiments").error
    dvc(root, "exp", "save", "--name", "first")
    dvc(root, "exp", "run", "--name", "rule", "-S", "train_coref.system=nearest_agreeing")
    dvc(root, "exp", "run", "select", "--name", "stopped", "-S", "train_coref.system=fine_tuned")

    done = run_command(capsys, "compare", "--experiments", "--json")
    pool, _, ranking, _ = done.json["tables"]
    assert [row["system"] for row in pool["rows"]] == ["first:main", "rule:main", "nearest phrase"]
    assert [row["system"] for row in ranking["rows"]] == ["first:main", "answer frequency"]
    assert "stopped stopped before evaluate_coref@main" in done.err
    first, rule = (row["scores"]["f1"] for row in pool["rows"][:2])
    assert pool["rows"][1]["difference"]["difference"] == pytest.approx(rule - first) != 0
    shown = dvc(root, "exp", "show", "--csv").stdout
    assert all(
        any(name in line and str(f1) in line for line in shown.splitlines())
        for name, f1 in (("first", first), ("rule", rule))
    )
