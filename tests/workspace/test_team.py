"""A colleague's clone has what the author had."""

import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.corpora import samples
from tests.workspaces import dvc, folder_workspace, run_stages, viscoref
from viscoref import Dialog, Resolver, ViscorefError
from viscoref.core.files import folder_digest
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.provenance import git
from viscoref.core.settings import TASKS
from viscoref.corpora.data_files import DATA_FILES
from viscoref.pipelines.retraining import contest
from viscoref.pipelines.retraining.commands import retrain
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.pipelines.tracking.registry import Registry


def model_digests(workspace):
    return [read_manifest(workspace.output(f"train_{task}", "main")).digest for task in TASKS]


@pytest.mark.slow
def test_a_clone_of_a_pushed_workspace_needs_nothing_of_the_original(tiny_run, tmp_path, monkeypatch):
    author = Workspace.at(shutil.copytree(tiny_run.root, tmp_path / "author", symlinks=True))
    dvc(author.root, "remote", "add", "--default", "team", tmp_path / "remote")
    rewrite = {
        "turns": ["User: My kettle leaks.", "User: Can you mend it?"],
        "rewrite": "Can you mend my kettle?",
    }
    samples.save_lines(author.data / "test.jsonl", [rewrite])
    monkeypatch.setattr(contest, "baseline_score", lambda *_: 0)  # which the tiny models may not reach
    assert [one.outcome for one in retrain(author)] == ["promoted"] * 2
    assert model_digests(author) == model_digests(tiny_run), "test data alone trains nothing"
    frozen = folder_digest(author.frozen_sets)

    git(tmp_path, "init", "--bare", "origin")
    git(author.root, "add", "--all")
    git(author.root, "-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "--message", "Retrain")
    git(author.root, "push", str(tmp_path / "origin"), "HEAD:refs/heads/shared")
    dvc(author.root, "push")
    shutil.rmtree(author.root)

    git(tmp_path, "clone", "--branch", "shared", "origin", "colleague")
    clone = Workspace.at(tmp_path / "colleague")
    monkeypatch.chdir(clone.root)
    with pytest.raises(ViscorefError, match="run `dvc pull`"):
        retrain(clone)
    dvc(clone.root, "pull")
    dvc(clone.root, "status", "--quiet")
    champion = model_folder("coref", None)
    assert champion.is_relative_to(clone.output("champions"))
    assert Resolver(champion).resolve(Dialog(["Is it wet?"], caption="A dog.")).pronouns
    assert "test.rewrites: 1 record" in viscoref(clone.root, "stage", "ingest").stderr

    assert [(one.outcome, one.champion_version) for one in retrain(clone)] == [("unchanged", 1)] * 2
    assert folder_digest(clone.frozen_sets) == frozen
    assert Registry(clone, "coref").champion().tags["digest"] == model_digests(clone)[0]
    assert git(clone.root, "status", "--porcelain") == ""


@pytest.mark.parametrize("listed_by", ["this release", "an earlier one"])
def test_a_clone_fetches_a_download_when_a_stage_needs_it(listed_by, tmp_path):
    name = "vd-ref.jsonlines"
    samples.save_lines(tmp_path / name, [samples.vd_ref()])
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        urls = {name: f"http://127.0.0.1:{server.server_port}/{name}"}
        acquire = {"source": "download", "download_only": [name], "urls": urls}
        author = folder_workspace(tmp_path / "author", acquire=acquire)
        run_stages(author, "acquire")
        listing = author.output("acquire") / "files.parquet"
        [file] = DATA_FILES.read(listing)
        assert str(tmp_path) not in file.path
        if listed_by == "an earlier one":
            DATA_FILES.write(listing, [replace(file, path=str(author.downloads / name))])
        shutil.rmtree(author.state)
        assert (
            run_stages(Workspace.at(author.root.rename(tmp_path / "clone")), "ingest")["vd-ref"]["kept"] == 1
        )
        server.shutdown()
