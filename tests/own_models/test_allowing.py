"""A model's folder never has code imported unless the user has named that code."""

import os
import shutil
import sys

import pytest

import viscoref
from tests.cli.running import run_command
from tests.corpora import samples
from tests.own_models.manual import RANKER, RESOLVER, ranker_info, resolver_info
from viscoref.core.files import read_json, write_json
from viscoref.models.coref.own import OwnResolver
from viscoref.models.dialog.own import OwnRanker

COMMANDS = [
    "resolve dialog.txt --model resolver",
    "resolve log.jsonl --out out.jsonl --model resolver",
    "answer dialog.txt --option yes --model ranker",
    "answer log.jsonl --out out.jsonl --model ranker",
    "predict coref vispro.jsonlines --out out --model resolver",
    "predict ranks visdial.json --out ranks --model ranker",
    "export copy --model ranker",
    "serve --port 0 --model resolver",
    "serve --port 0 --model ranker",
]


def imported():
    return {"my_ranker", "my_resolver"} & sys.modules.keys()


@pytest.fixture
def received(workspace, tmp_path, monkeypatch):
    """The current folder, outside any workspace, with two models, their modules and some inputs."""
    folder = tmp_path / "received"
    OwnRanker.untrained(ranker_info(workspace)).save(folder / "ranker")
    OwnResolver.untrained(resolver_info(workspace)).save(folder / "resolver")
    for name in imported():
        del sys.modules[name]
        shutil.copy(workspace.root / f"{name}.py", folder)
    sys.path.remove(str(workspace.root))
    turns = ["A man with a dog.", "Is it wet?"]
    (folder / "dialog.txt").write_text("\n".join(turns))
    samples.save_lines(folder / "log.jsonl", [{"turns": turns, "options": ["yes", "no"]}])
    samples.save_lines(folder / "vispro.jsonlines", [samples.vispro()])
    samples.save_json(folder / "visdial.json", samples.visdial())
    monkeypatch.chdir(folder)
    return folder


def test_every_command_refuses_until_the_class_is_named(received, capsys, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    for command in COMMANDS:
        system = RANKER if command.endswith("ranker") else RESOLVER
        for flags in ([], ["--allow-code", f"{system}Too"]):
            assert f"--allow-code {system}`" in run_command(capsys, *flags, *command.split()).error
            assert not imported()
    for command in COMMANDS:
        os.environ["VISCOREF_ALLOW_CODE"] = ""
        system = RANKER if command.endswith("ranker") else RESOLVER
        done = run_command(capsys, "--allow-code", system, *command.split())
        assert done.code == 0, done.err
        (received / "out.jsonl").unlink(missing_ok=True)


def test_python_refuses_until_the_class_is_named(received):
    for load, name, system in (
        (viscoref.Ranker, "ranker", RANKER),
        (viscoref.Resolver, "resolver", RESOLVER),
    ):
        with pytest.raises(viscoref.ViscorefError, match=f"needs the code {system}"):
            load(received / name)
        assert f"my_{name}" not in imported()
        viscoref.allow_code(system)
        load(received / name)
        assert f"my_{name}" in imported()
    with pytest.raises(viscoref.ViscorefError, match="module:Class"):
        viscoref.allow_code("my_ranker")


def test_only_the_users_own_params_allow_it_and_only_what_they_name(received, workspace, monkeypatch):
    for place in (received / "ranker", received / "ranker" / "inside"):
        shutil.copytree(workspace.root, place, dirs_exist_ok=True)
        monkeypatch.chdir(place)
        with pytest.raises(viscoref.ViscorefError, match="needs the code"):
            viscoref.Ranker(received / "ranker")
    assert not imported()

    monkeypatch.chdir(workspace.root / "data")
    viscoref.Ranker(received / "ranker")
    assert sys.modules["my_ranker"].__file__ == str(workspace.root / "my_ranker.py")
    info = read_json(received / "ranker" / "model.json")
    info["settings"]["system"] = "my_ranker:Other"
    write_json(received / "ranker" / "model.json", info)
    with pytest.raises(viscoref.ViscorefError, match="needs the code my_ranker:Other"):
        viscoref.Ranker(received / "ranker")


def test_code_in_the_encoders_configuration_is_not_offered(received, monkeypatch):
    encoder = received / "ranker" / "encoder"
    (encoder / "custom.py").write_text("open('ran', 'w').close()\n")
    custom = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    write_json(encoder / "config.json", read_json(encoder / "config.json") | custom)
    monkeypatch.setattr("builtins.input", lambda _: pytest.fail("it asked whether to run the code"))
    viscoref.allow_code(RANKER)
    with pytest.raises(viscoref.ViscorefError, match="encoder is missing or damaged"):
        viscoref.Ranker(received / "ranker")
    assert not (received / "ran").exists()
