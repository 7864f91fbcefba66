import base64
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path

import pytest
import requests
from typer.testing import CliRunner

from tests.api.workspaces import twin_of
from tests.rounding import rounded
from viscoref import Resolver, ViscorefError
from viscoref.cli.main import app
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.pipelines.tracking.registry import Registry

COMMANDS = {"coref": "resolve", "dialog": "answer"}
DIALOG = {"caption": "A woman and a cat.", "turns": ["Is she old?", "No", "What color is her cat?"]}
# Run in a folder with a models.py of its own, which `python -c` puts first on the path.
LOAD_AND_PREDICT = """
import json, sys, mlflow.pyfunc, models
dialog, *uris = sys.argv[1:]
answers = [mlflow.pyfunc.load_model(uri).predict([json.loads(dialog)]).to_dict("records")[0] for uri in uris]
import viscoref.models.base
imported = sorted({name.partition(".")[0] for name in sys.modules})
print(json.dumps([answers, models.OWNER, viscoref.models.base.__file__, imported]))
"""


@pytest.fixture(scope="module")
def workspace(tiny_run, tmp_path_factory):
    workspace = twin_of(tiny_run, tmp_path_factory.mktemp("registered") / "mon café")
    workspace.retraining.mkdir(parents=True)
    for task in COMMANDS:
        registry = Registry(workspace, task)
        registry.set_champion(registry.register_main())
    return workspace


def uri_of(task):
    return f"models:/viscoref-{task}-demo@champion"


@pytest.mark.parametrize(
    "model", [None, "models:/viscoref-coref-demo@champion"], ids=["by default", "by name"]
)
def test_a_copied_workspace_uses_its_own_champion(workspace, tmp_path, model):
    copy = shutil.copytree(workspace.root, tmp_path / "the copy", ignore=shutil.ignore_patterns("outputs"))
    for info in copy.rglob("model.json"):
        info.with_name("only in the copy").touch()
    for root in (copy, workspace.root):
        with chdir(root):
            assert (model_folder("coref", model) / "only in the copy").exists() == (root == copy)


def command_says(workspace, task, *options):
    (workspace.root / "dialog.json").write_text(json.dumps(DIALOG))
    model = [] if "--model" in options else ["--model", uri_of(task)]
    with chdir(workspace.root):
        arguments = [COMMANDS[task], "dialog.json", "--json", *model, *map(str, options)]
        return rounded(json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout))


def outside(workspace):
    return os.environ | {
        "MLFLOW_TRACKING_URI": workspace.tracking_uri,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


@pytest.mark.parametrize("task", COMMANDS)
def test_a_version_has_a_signature_an_example_pins_and_a_card(workspace, task):
    from mlflow.models import Model

    registry = Registry(workspace, task)
    version = registry.register_main()
    assert int(version.version) == 1
    folder = registry.folder(version)
    model = Model.load(folder)
    assert model.signature.inputs.required_input_names() == ["turns"]
    assert model.signature.outputs.input_names() == list(command_says(workspace, task))
    assert len(model.load_input_example(str(folder))) == 1
    assert all("==" in line for line in (folder / "requirements.txt").read_text().splitlines())
    assert not list(folder.rglob("*.pkl"))
    scores = json.loads((workspace.evaluation(task, "main") / "scores.json").read_text())
    headline = scores["resolved"]["f1"] if task == "coref" else scores["mrr"]
    card = (folder / "MODEL_CARD.md").read_text()
    assert card == version.description
    assert all(part in card for part in ("synthetic", "## Data", f"| {headline:.1f} |", "## Limits"))


def test_the_champion_is_the_default_and_any_name_for_it_gives_the_same(workspace):
    registry = Registry(workspace, "coref")
    packaged = registry.folder(registry.champion())
    with chdir(workspace.root):
        assert model_folder("coref", None).is_relative_to(packaged)
        with pytest.raises(ViscorefError, match="models:/absent/1 can't be fetched"):
            Resolver("models:/absent/1")
    expected = command_says(workspace, "coref", "--model", workspace.output("train_coref", "main"))
    in_run = f"runs:/{registry.champion().run_id}/{packaged.name}"
    for name in (uri_of("coref"), in_run, packaged, packaged.as_uri()):
        assert command_says(workspace, "coref", "--model", name) == expected
    assert not (workspace.root / "mlflow.db").exists() and "MLFLOW_TRACKING_URI" not in os.environ


def test_an_exported_champion_has_the_card_that_it_was_registered_with(workspace, tmp_path):
    with chdir(workspace.root):
        CliRunner().invoke(app, ["export", str(tmp_path / "out")], catch_exceptions=False)
    card = (tmp_path / "out" / "README.md").read_text()
    assert card.endswith(Registry(workspace, "coref").champion().description)
    assert command_says(workspace, "coref", "--model", tmp_path / "out") == command_says(workspace, "coref")


def test_without_a_champion_mlflow_is_not_imported(tiny_run):
    script = (
        "import sys; from viscoref.pipelines.tracking.locate import model_folder; "
        "print(model_folder('coref', None)); sys.exit('mlflow' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tiny_run.root, capture_output=True, check=True)
    assert Path(done.stdout.decode().strip()) == tiny_run.output("train_coref", "main")


def test_both_load_in_a_folder_with_its_own_models_py(workspace, tmp_path):
    (tmp_path / "models.py").write_text("OWNER = 'the user'\n")
    command = [sys.executable, "-c", LOAD_AND_PREDICT, json.dumps(DIALOG), *map(uri_of, COMMANDS)]
    done = subprocess.run(command, cwd=tmp_path, env=outside(workspace), stdout=subprocess.PIPE, check=True)
    answers, owner, source, imported = json.loads(done.stdout)
    assert answers == [command_says(workspace, task) for task in COMMANDS]
    assert owner == "the user"
    assert source.endswith("code/viscoref/models/base.py")
    assert not {"ray", "apache_beam", "dvc"} & set(imported)


@contextmanager
def server(workspace, task, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", uri_of(task), "--env-manager", "local"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    process = subprocess.Popen(command, cwd=folder, env=outside(workspace), start_new_session=True)
    try:
        yield process, f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def post(process, address, *dialogs):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        for _ in range(1200):
            assert process.poll() is None
            with suppress(requests.ConnectionError):
                return session.post(
                    f"{address}/invocations", json={"dataframe_records": dialogs}, timeout=300
                )
            time.sleep(0.25)
    pytest.fail("the server never listened")


def test_both_answer_over_http_as_the_commands_do(workspace, tmp_path, cat_photo):
    with_picture = DIALOG | {"picture": base64.b64encode(cat_photo.read_bytes()).decode()}
    with ExitStack() as stack:
        servers = {task: stack.enter_context(server(workspace, task, tmp_path)) for task in COMMANDS}
        for task, running in servers.items():
            expected = [command_says(workspace, task), command_says(workspace, task, "--image", cat_photo)]
            assert post(*running, DIALOG, with_picture).json() == {"predictions": expected}
            refusal = post(*running, DIALOG, DIALOG | {"picture": str(cat_photo)})
            assert refusal.status_code == 400 and "dialog 1: picture is not base64" in refusal.text
            for turn in ({"question": "Is she old?"}, ["Is she old?"], None):
                refusal = post(*running, {"turns": [turn, "What color is her cat?"]})
                assert refusal.status_code == 400 and "give strings" in refusal.text
            counts = [{"turns": ["How many?", two, "Is it big?"], "options": []} for two in (2, "2")]
            as_number, as_text = post(*running, *counts).json()["predictions"]
            assert as_number == as_text
