"""A user's own dialogs, and this machine's paths, stay in the workspace."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from mlflow import MlflowClient

from tests.cli.running import run_command
from tests.survey.simulated import listed, rows_of, save
from tests.tiny_run import tiny_params
from tests.workspaces import folder_workspace, run_stages, viscoref
from viscoref import Dialog, Ranker
from viscoref.core.files import read_json, write_json
from viscoref.core.settings import TASKS
from viscoref.demo.corpus import write_demo_corpus
from viscoref.pipelines.runtime.cluster import ray_cluster
from viscoref.pipelines.tracking.exporting import export_model
from viscoref.pipelines.tracking.registry import Registry
from viscoref.survey.keys import read_keys
from viscoref.workspace.stages import run_stage

pytestmark = pytest.mark.slow
PRIVATE = ("zorblina", "884213", "quennevy", "thrumwick")
QUESTION = Dialog(["What is Zorblina's door code?"])
CHECKOUT = str(Path(__file__).parents[2])


def add_own_dialogs(data):
    turns = ["What is Zorblina's door code?", "It is 884213."]
    own = [{"caption": f"Zorblina at door {number}.", "turns": turns * 2} for number in range(12)]
    chat = {"user": "I am ann.QUENNEVY@example.com. Where do I live?", "assistant": "At 9 Thrumwick Lane."}
    own.append({"messages": [{"role": role, "content": text} for role, text in chat.items()]})
    turns = ["Is she old?", "No, she isn't.", "Is it hers?", "Yes, it is."]
    own += [
        {"caption": f"My aunt Zorblina at {number} Thrumwick Lane.", "turns": turns} for number in range(12)
    ]
    (data / "dialogs.jsonl").write_text("\n".join(map(json.dumps, own)))


def label_through_a_survey(workspace):
    def first_phrase(dialog, question):
        return listed(question.expected or dialog.phrases[0])

    surveys = workspace.root / "surveys"
    viscoref(workspace.root, "survey", workspace.data / "dialogs.jsonl")
    for worker in ("ann", "bo", "cy"):
        save(surveys / "answers" / f"{worker}.csv", rows_of(read_keys(surveys), worker, first_phrase))
    viscoref(workspace.root, "adjudicate")
    labelled = files_with(PRIVATE, workspace.data) - {"dialogs.jsonl"}
    assert labelled >= {f"{split}.vispro.surveys.jsonlines" for split in ("train", "test")}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("privacy")
    params = tiny_params(folder / "networks")
    params["acquire"]["source"] = "folder"
    params["train_coref"] |= {"caption_guess_dialogs": 200, "box_finder": None, "steps": 2}
    params["train_dialog"] |= {"matcher_epochs": 1, "steps": 2}
    workspace = folder_workspace(folder / "workspace", **params)
    write_demo_corpus(workspace.data, workspace.settings.acquire.demo)
    add_own_dialogs(workspace.data)
    label_through_a_survey(workspace)
    with pytest.MonkeyPatch.context() as patch, chdir(workspace.root):
        run_stages(workspace, "acquire", "ingest", "analyse", "detect", "select", "options")
        run_stage(workspace, "baselines")
        patch.setenv("VISCOREF_WORKERS", "1")
        with ray_cluster():
            for task in TASKS:
                run_stage(workspace, f"train_{task}", "main")
        patch.delenv("VISCOREF_WORKERS")
        for task in TASKS:
            run_stage(workspace, f"evaluate_{task}", "main")
            export_model(workspace.output(f"train_{task}", "main"), folder / "exports" / task)
            registry = Registry(workspace, task)
            registry.set_champion(registry.register_main())
    workspace.retraining.mkdir(parents=True)
    return workspace


def files_with(words, folder):
    def text(path):
        return str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else str(path.read_bytes())

    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.name for path in files if any(word.lower() in text(path).lower() for word in words)}


def logged(workspace):
    client = MlflowClient(workspace.tracking_uri)
    runs = client.search_runs([one.experiment_id for one in client.search_experiments()])
    versions = client.search_model_versions()
    assert len(runs) == 4 and len(versions) == 2
    return str(
        [[run.data.to_dictionary() for run in runs], [(one.description, one.tags) for one in versions]]
    )


def test_no_private_word_is_exported_registered_or_logged(workspace):
    outputs = workspace.output("ingest").parent
    assert files_with(PRIVATE, outputs / "train_dialog") == {"answers.parquet"}
    assert files_with(PRIVATE, outputs / "train_coref") == {"model.json"}
    assert files_with(PRIVATE, workspace.root.parent / "exports") == set()
    assert "main" in logged(workspace) and files_with(["main"], workspace.mlflow) >= {"mlflow.db"}
    assert files_with(PRIVATE, workspace.mlflow) == set()


def test_no_path_is_shared(workspace):
    top = workspace.root.parent
    assert str(top) not in logged(workspace)
    for folder in (top / "exports", workspace.mlflow / "artifacts"):
        assert files_with([str(top), CHECKOUT], folder) == set()


def test_what_is_published_is_still_shared(workspace):
    exported = read_json(workspace.root.parent / "exports" / "coref" / "model.json")
    assert len(exported["negatives"]) > 50 and len(exported["guessed_words"]) > 50
    assert len(Ranker(workspace.root.parent / "exports" / "dialog").answer(QUESTION).answers) > 50


def test_the_champion_gives_the_users_answers_only_in_its_workspace(workspace, tmp_path):
    registry = Registry(workspace, "dialog")
    for folder, is_at_home in ((workspace.root, True), (tmp_path, False)):
        with chdir(folder):
            answers = Ranker(registry.folder(registry.champion())).answer(QUESTION).answers
        assert any("884213" in one.text for one in answers) == is_at_home


def test_an_earlier_releases_model_opens_and_is_exported_without_its_texts(workspace, tmp_path, capsys):
    def export(task, folder):
        with chdir(folder):
            return run_command(capsys, "export", tmp_path / "new" / task, "--model", tmp_path / "old" / task)

    for task in TASKS:
        old = shutil.copytree(workspace.output(f"train_{task}", "main"), tmp_path / "old" / task)
        (old / "published-answers.parquet").unlink(missing_ok=True)
        info = read_json(old / "model.json")
        write_json(old / "model.json", {key: one for key, one in info.items() if "published" not in key})
        assert "may be from your own dialogs" in export(task, tmp_path).err
    # In the workspace, their words can be checked against the published dialogs.
    assert export("coref", workspace.root).code == 0
    matcher = tmp_path / "old" / "dialog" / "matcher" / "matcher.json"
    stored = read_json(matcher)
    for word, code in (("zorblina", 1), ("sunny", 0)):
        write_json(matcher, stored | {"words": [word] * len(stored["words"])})
        assert export("dialog", workspace.root).code == code
    assert files_with(PRIVATE, tmp_path / "new") == set()
    test_file = workspace.data / "test.vispro.surveys.jsonlines"
    arguments = [test_file, "--out", tmp_path / "predicted.jsonl", "--model", tmp_path / "new" / "coref"]
    assert "no phrases to fill a pool" in run_command(capsys, "predict", "coref", *arguments).error
