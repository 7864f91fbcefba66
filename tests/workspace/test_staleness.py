import shutil

from tests.cli.running import run_command
from tests.workspaces import change
from viscoref.cli.summary import print_summary
from viscoref.workspace.staleness import out_of_date


def test_scores_whose_inputs_have_changed_are_marked(tiny_run, tmp_path, capsys, monkeypatch):
    root = shutil.copytree(tiny_run.root, tmp_path / "copy", symlinks=True)
    workspace = change(root, train_dialog={"steps": 11})
    monkeypatch.chdir(root)
    tables = run_command(capsys, "compare", "--json").json["tables"]
    marked = [(one["task"], row["system"]) for one in tables for row in one["rows"] if row["out_of_date"]]
    assert marked == [("dialog", "main")]
    assert "1 seed, out of date" in run_command(capsys, "compare", "dialog").out
    print_summary(workspace, 0)
    assert "main (out" in capsys.readouterr().out.partition("Answer ranking")[2]

    (workspace.data / "dialogs.jsonl").touch()
    assert len(out_of_date(workspace)) == 4
