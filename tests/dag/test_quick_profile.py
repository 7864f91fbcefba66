import json

import pytest

from tests.workspaces import change, viscoref
from viscoref.core.settings import DemoSettings
from viscoref.demo.corpus import write_demo_corpus
from viscoref.pipelines.data.sources import CORPUS_COMMITS, official_sources


@pytest.mark.slow
def test_vispros_three_files_give_a_resolver_to_use_and_export(tmp_path):
    root = tmp_path / "quick"
    viscoref(tmp_path, "init", root, "--profile", "quick")
    sizes = DemoSettings(
        seed=0, train_pictures=4, evaluation_pictures=4, ranking_dialogs=50, coref_dialogs=50
    )
    write_demo_corpus(tmp_path / "corpus", sizes)
    for file in (tmp_path / "corpus").rglob("*.vispro.1.1.jsonlines"):
        (root / "data" / file.name).write_text("".join(file.read_text().splitlines(keepends=True)[:12]))
    # A download of any other file would fail, at a closed port of this machine.
    every = official_sources({}, with_pictures=True, with_objects=True)
    urls = {name: f"http://127.0.0.1:9/{name}" for name in (*(one.name for one in every), *CORPUS_COMMITS)}
    workspace = change(root, acquire={"urls": urls}, train_coref={"steps": 2})
    viscoref(root, "run")
    assert workspace.report.exists() and not workspace.output("train_dialog").exists()

    viscoref(root, "export", tmp_path / "model")
    assert "| caption: f1 |" in (tmp_path / "model" / "README.md").read_text()
    (tmp_path / "dialog.txt").write_text("Caption: A man\nQ: Is he old?\n")
    done = viscoref(tmp_path, "resolve", "dialog.txt", "--model", "model", "--json")
    assert [one["text"] for one in json.loads(done.stdout)["pronouns"]] == ["he"]
