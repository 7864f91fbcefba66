import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from ruamel.yaml import YAML

from tests.api.workspaces import twin_of
from tests.cli.running import run_command
from tests.workspaces import change, folder_workspace
from viscoref import Dialog, Ranker, Resolver
from viscoref.core.files import folder_digest
from viscoref.pipelines.tracking.model_hub import is_hub_id

DIALOG = Dialog(["Who has a dog?", "A man. He is near it.", "Is his dog old?"])
COMMIT = "c" * 40


def test_an_export_predicts_as_its_model_does(capsys, tmp_path, resolver_folder, ranker_folder):
    for name, folder in (("resolver", resolver_folder), ("ranker", ranker_folder)):
        done = run_command(capsys, "export", tmp_path / name, "--model", folder)
        assert f"Wrote the {name}" in done.out and "the card has no scores" in done.err
    assert Resolver(tmp_path / "resolver").resolve(DIALOG) == Resolver(resolver_folder).resolve(DIALOG)
    assert Ranker(tmp_path / "ranker").answer(DIALOG) == Ranker(ranker_folder).answer(DIALOG)
    _, header, card = (tmp_path / "ranker" / "README.md").read_text().split("---\n", 2)
    assert YAML().load(header)["library_name"] == "viscoref"
    assert "synthetic" in card and "holds training questions" in card


def test_an_edited_card_survives_another_export(capsys, tmp_path, resolver_folder):
    run_command(capsys, "export", tmp_path / "first", "--model", resolver_folder)
    (tmp_path / "first" / "README.md").write_text("My own words")
    (tmp_path / "second").mkdir()
    assert run_command(capsys, "export", tmp_path / "second", "--model", tmp_path / "first").code == 0
    assert folder_digest(tmp_path / "second") == folder_digest(tmp_path / "first")


def test_a_slip_costs_no_file(capsys, tmp_path, resolver_folder):
    (tmp_path / "notes.txt").write_text("mine")
    for arguments, cause in [
        ([tmp_path, "--model", resolver_folder], "not an empty folder"),
        ([tmp_path / "notes.txt", "--model", resolver_folder], "not an empty folder"),
        ([resolver_folder / "copy", "--model", resolver_folder], "inside the model's own folder"),
        ([tmp_path / "new", "--model", resolver_folder, "--ranker"], "is a resolver"),
        ([tmp_path / "new", "--model", tmp_path], "holds no model"),
    ]:
        assert cause in run_command(capsys, "export", *arguments).error
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_the_folder_that_the_shell_is_in_is_filled(capsys, tmp_path, monkeypatch, resolver_folder):
    monkeypatch.chdir(tmp_path)
    assert run_command(capsys, "export", ".", "--model", resolver_folder).code == 0
    assert {one.name for one in Path().iterdir()} == {
        "README.md",
        *(one.name for one in resolver_folder.iterdir()),
    }


def test_a_damaged_model_is_not_exported(capsys, tmp_path, resolver_folder):
    model, target = shutil.copytree(resolver_folder, tmp_path / "model"), tmp_path / "out"
    (model / "notes.txt").symlink_to("gone")
    assert "notes.txt can't be copied" in run_command(capsys, "export", target, "--model", model).err
    (model / "notes.txt").unlink()
    os.truncate(model / "weights.safetensors", 1000)
    assert "missing or damaged" in run_command(capsys, "export", target, "--model", model).error
    assert not list(target.iterdir())


def test_a_workspace_that_trains_no_ranker_says_so(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(folder_workspace(tmp_path).root)
    assert "train one with `viscoref run`" in run_command(capsys, "export", "out", "--ranker").error
    change(tmp_path, run={"dialog": []})
    assert "trains no ranker" in run_command(capsys, "export", "out", "--ranker").error


def test_a_card_has_scores_only_if_they_are_this_models(capsys, tmp_path, monkeypatch, tiny_run):
    monkeypatch.chdir(twin_of(tiny_run, tmp_path / "workspace").root)
    lock = shutil.copy(tiny_run.root / "dvc.lock", tmp_path / "workspace" / "dvc.lock")
    mrr = json.loads((tiny_run.evaluation("dialog", "main") / "scores.json").read_text())["mrr"]
    assert "no scores" not in run_command(capsys, "export", tmp_path / "scored", "--ranker").err
    assert f"| mrr | {mrr:.1f} |" in (tmp_path / "scored" / "README.md").read_text()

    # As DVC leaves it when the model is trained again, and not yet scored.
    stages = YAML().load(lock)
    stages["stages"]["train_dialog@main"]["outs"][0]["md5"] = "another.dir"
    YAML().dump(stages, lock)
    assert "no scores" in run_command(capsys, "export", tmp_path / "unscored", "--ranker").err
    assert "| mrr |" not in (tmp_path / "unscored" / "README.md").read_text()


def test_only_a_name_that_cannot_be_a_folder_here_is_a_hub_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outputs").mkdir()
    assert all(map(is_hub_id, ["team/resolver", "my-team/resolver-1.0@v2"]))
    assert not any(map(is_hub_id, ["outputs/slip", "resolver", "./a", "../a", "/a/b", "~/a", "a/b/c"]))


@pytest.fixture
def hub(resolver_folder):
    """A server on this machine that speaks enough of the hub's protocol, and holds team/resolver."""
    files = {
        path.relative_to(resolver_folder).as_posix(): path.read_bytes()
        for path in resolver_folder.rglob("*")
        if path.is_file()
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def do_CONNECT(self):
            self.send_error(407)  # as a proxy that wants a password

        def do_HEAD(self):
            path, headers = urlsplit(self.path).path, {"X-Repo-Commit": COMMIT}
            if path.startswith("/api/models/team/resolver/tree/"):
                listed = [
                    {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                    for name, data in files.items()
                ]
                body = json.dumps(listed).encode()
            elif path.startswith("/api/models/team/resolver"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "team/resolver", "sha": COMMIT, "siblings": siblings}).encode()
            elif path.startswith("/team/resolver/resolve/"):
                body = files[path.split("/", 5)[5]]
            else:
                body = b""
                headers["X-Error-Code"] = "EntryNotFound" if "/team/other/" in path else "RepoNotFound"
            self.send_response(200 if body else 404)
            headers |= {"ETag": f'"{hashlib.sha1(body).hexdigest()}"', "Content-Length": len(body)}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            return body

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.heavy
def test_a_model_is_fetched_by_its_hub_id_and_then_works_offline(tmp_path, hub, resolver_folder):
    def export(name, target, **variables):
        environment = os.environ | {
            "HF_ENDPOINT": hub,
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-m", "viscoref", "export", target, "--model", name]
        return subprocess.run(
            command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )

    for target, offline in (("fetched", "0"), ("cached", "1")):
        done = export("team/resolver", target, HF_HUB_OFFLINE=offline)
        assert done.returncode == 0, done.stderr
        (tmp_path / target / "README.md").unlink()
        assert folder_digest(tmp_path / target) == folder_digest(resolver_folder)
    for name, cause in (("team/other", "has no model.json"), ("team/absent", "is not a folder, and can't")):
        (line,) = export(name, "unused").stderr.splitlines()
        assert cause in line
    refusing = {"HF_ENDPOINT": "https://127.0.0.1:9", "https_proxy": hub, "no_proxy": "", "NO_PROXY": ""}
    (line,) = export("team/resolver", "unused", **refusing).stderr.splitlines()
    assert "407" in line
