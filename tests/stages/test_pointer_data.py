"""Rewrites and the open corpora, from the data folder or a server to the pointer's training."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch

from tests.corpora.chat_samples import chat
from tests.corpora.samples import save_lines, vispro
from tests.corpora.test_labelled_files import GAP_TEXT
from tests.models.tiny import save_tiny_bert
from tests.workspaces import change, folder_workspace, run_stages
from viscoref.core.errors import DownloadError, InputError, SettingsError
from viscoref.core.files import file_digest
from viscoref.core.manifest import read_manifest
from viscoref.corpora.gap import read_gap
from viscoref.corpora.open_corpora import corpus_files
from viscoref.corpora.rewrites import REWRITE_CASES
from viscoref.models.coref.decoding import predict
from viscoref.pipelines.data import sources
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank
from viscoref.stages.train_coref import build_task
from viscoref.workspace.doctor import examine_data
from viscoref.workspace.running import _lacks_a_download

STAGES = ("acquire", "ingest", "analyse", "detect")


def case(number):
    return {"turns": [f"Q: I have a cup {number} years old.", "Q: Is it red?"], "rewrite": "Is the cup red?"}


def task_of(workspace):
    return build_task(workspace, "main", SimpleNamespace(summary={}, synthetic=False))


@pytest.fixture
def workspace(tmp_path):
    tiny = {
        "encoder": str(save_tiny_bert(tmp_path / "bert")),
        "steps": 40,
        "validate_every": 40,
        "dropout": 0.0,
    }
    pointer = {"pointer_share": 1.0, "corpora": {"own": 1, "gap": 1}, "protocols": ["caption"]}
    workspace = folder_workspace(tmp_path / "workspace", run={"dialog": []}, train_coref=tiny | pointer)
    save_lines(workspace.data / "train.jsonl", list(map(case, range(21))))
    save_lines(workspace.data / "val.jsonl", [case(0), case(99)])
    return workspace


@pytest.fixture
def gap(tmp_path):
    (folder := tmp_path / "elsewhere" / "gap").mkdir(parents=True)
    for split in ("development", "validation", "test"):
        (folder / f"gap-{split}.tsv").write_text(GAP_TEXT.replace("\na\t", f"\n{split}\t"))
    return folder


def test_the_pointer_learns_from_rewrites_alone(workspace, capsys):
    assert "error" not in [one.status for one in examine_data(workspace)]
    run_stages(workspace, *STAGES)
    assert len(list(REWRITE_CASES.read_folder(workspace.output("ingest") / "rewrites" / "test"))) == 2
    task = task_of(workspace)
    assert "the corpus gap is left out" in " ".join(capsys.readouterr().err.split())
    used = [one.turns[0].text.split()[4] for one in (*task.data.texts["own"], *task.data.val_texts["own"])]
    assert sorted(map(int, used)) == list(range(1, 21)) and len(task.data.val_texts["own"]) == 2
    learner = Learner(task, Rank(), torch.device("cpu"))
    learner.fit(lambda: None, lambda point: None)
    assert learner.curve[-1]["val/own/accuracy"] == 100

    with pytest.raises(InputError, match="the only labels to train on are rewrites"):
        task_of(change(workspace.root, train_coref={"pointer_share": 0.0}))


def test_a_start_whose_pointer_would_be_dropped_is_refused(workspace, tmp_path):
    save_lines(workspace.data / "train.chats.jsonl", [chat()])
    save_lines(workspace.data / "dev.jsonl", [chat(name="Flo")])
    save_lines(workspace.data / "test.jsonl", [chat(name="Eve")])
    run_stages(workspace, *STAGES)
    task_of(workspace).build_model().save(tmp_path / "start")
    work = SimpleNamespace(summary={}, synthetic=False)
    assert build_task(workspace, "main", work, tmp_path / "start").build_model().pointer
    with pytest.raises(SettingsError, match="a pointer_share of 0 would drop it"):
        build_task(
            change(workspace.root, train_coref={"pointer_share": 0.0}), "main", work, tmp_path / "start"
        )


def test_a_pointer_with_nothing_to_validate_on_is_refused_before_it_trains(workspace):
    save_lines(workspace.data / "train.vispro.1.1.jsonlines", [vispro()])
    save_lines(workspace.data / "dev.jsonl", [chat()])
    save_lines(workspace.data / "test.jsonl", [chat(name="Flo")])
    run_stages(workspace, *STAGES)
    with pytest.raises(InputError, match="no corpus with a share has a new text"):
        task_of(change(workspace.root, train_coref={"corpora": {"own": 0, "gap": 0, "vispro": 1}}))


def test_a_long_document_trains_and_is_predicted_beside_rewrites(workspace):
    sentences = [["The", "cup", "fell", "and", "it", "broke", "."]] * 300
    long = {
        "sentences": sentences,
        "clusters": [[[at, at + 1], [at + 4, at + 4]] for at in range(0, 2100, 7)],
    }
    save_lines(workspace.data / "train.long.jsonl", [long])
    save_lines(workspace.data / "dev.jsonl", [chat()])
    save_lines(workspace.data / "test.jsonl", [chat(name="Flo")])
    run_stages(workspace, *STAGES)
    assert len(task_of(workspace).data.texts["own"]) == 1 + 18
    task = task_of(change(workspace.root, train_coref={"pointer_share": 0.0, "batch_size": 1}))
    model, [(document, _)] = task.build_model().eval(), task.data.chats
    sizes = {int((task.batch(model, step, [step]).targets.types >= 0).sum()) for step in range(2)}
    assert sizes == {286, 71}
    [found] = predict(model, [document], "caption")
    assert [word for word, _ in found.pronoun_types] == list(range(4, 2100, 7))


def test_linked_corpora_are_trained_on_and_an_edit_to_them_changes_trainings_input(workspace, gap):
    (workspace.data / "corpora").symlink_to(gap.parent)
    run_stages(workspace, *STAGES)
    data, before = task_of(workspace).data, read_manifest(workspace.output("ingest")).digest
    [stored], [read] = data.texts["gap"], read_gap(gap / "gap-development.tsv")
    assert (stored.turns, stored.labels) == (read.turns, [replace(read.labels[0], names=[])])
    assert [one.key for one in data.val_texts["gap"]] == ["validation"]
    listed = file_digest(workspace.output("acquire") / "files.parquet")
    (gap / "gap-development.tsv").write_text(GAP_TEXT)
    run_stages(workspace, "acquire", "ingest")
    assert file_digest(workspace.output("acquire") / "files.parquet") != listed
    assert read_manifest(workspace.output("ingest")).digest != before


def test_a_corpus_with_a_share_is_downloaded_by_its_checksums(workspace, gap, tmp_path, monkeypatch):
    # A request for any other host stops at a closed port of this machine.
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    run_stages(workspace, "acquire")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=gap)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        urls = {"gap": f"http://127.0.0.1:{server.server_port}/"}
        workspace = change(workspace.root, acquire={"source": "download", "download_only": [], "urls": urls})
        assert _lacks_a_download(workspace)
        try:
            with pytest.raises(DownloadError, match=r"its SHA-256 is .* corpora/gap"):
                run_stages(workspace, "acquire")
            rows = [
                f"gap\t{path}\t{hashlib.sha256((gap / path).read_bytes()).hexdigest()}\n"
                for path in sources.corpus_sources("gap", urls)
            ]
            (tmp_path / "table.tsv").write_text("".join(rows))
            monkeypatch.setattr(sources, "CORPUS_FILES", tmp_path / "table.tsv")
            run_stages(workspace, "acquire")
        finally:
            server.shutdown()
    run_stages(workspace, *STAGES)  # with the server gone
    assert not _lacks_a_download(workspace)
    assert [one.name for one in sorted(workspace.downloads.rglob("gap-*.tsv"))] == [
        "gap-development.tsv",
        "gap-validation.tsv",
    ]
    assert [one.key for one in task_of(workspace).data.texts["gap"]] == ["development"]


@pytest.mark.parametrize("name", sources.CORPUS_COMMITS)
def test_the_checksums_are_those_of_the_real_files_that_are_read(shared, name):
    folder, listed = shared / "corpora" / name, sources.corpus_sources(name, {})
    assert {path: one.sha256 for path, one in listed.items()} == {
        path: file_digest(folder / path) for path in listed
    }
    unlisted = set(corpus_files(name, folder)) - {folder / path for path in listed}
    assert len(unlisted) == (12 if name == "gum" else 0)  # its test documents
