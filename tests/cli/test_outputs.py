"""The commands that write one file where the user says. tests/api/test_log_outputs.py has the logs."""

import shutil
from pathlib import Path

import pytest

from tests.cli.running import run_command


@pytest.fixture
def inputs(tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = tiny_run.output("acquire") / "demo"
    Path("dialog.txt").write_text("Caption: A cat on a sofa\nQ: Is it asleep?\n")
    shutil.copyfile(min(demo.rglob("*.jpg")), "photo.jpg")
    with (demo / "test.vispro.1.1.jsonlines").open() as lines:
        Path("vispro.jsonl").write_text(next(lines))


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("predict coref vispro.jsonl --out", "vispro.jsonl"),
        ("resolve dialog.txt --image photo.jpg --draw", "photo.jpg"),
        ("heat-map dialog.txt --image photo.jpg --out", "dialog.txt"),
    ],
)
def test_it_replaces_only_its_own_output_which_is_as_private_as_its_input(capsys, tiny_run, command, source):
    def run(target, *flags):
        model = tiny_run.output("train_coref", "main")
        return run_command(capsys, *command.split(), target, "--model", model, *flags)

    Path(source).chmod(0o600)
    Path("link.png").hardlink_to(source)
    assert "name a new file" in run("link.png", "--overwrite").error
    (mine := Path("mine.png")).write_text("my own")
    assert "--overwrite" in run(mine).error and mine.read_text() == "my own"
    assert run(mine, "--overwrite").code == run(mine).code == run("new.png").code == 0
    assert mine.read_bytes() == Path("new.png").read_bytes()
    assert mine.stat().st_mode & 0o777 == Path("new.png").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", ["ranks", "boxes --pictures ."])
def test_the_other_predictions_refuse_before_they_read_anything(capsys, tmp_path, command):
    (mine := tmp_path / "mine").write_text("my own")
    assert "--overwrite" in run_command(capsys, "predict", *command.split(), "absent", "--out", mine).error
