import threading
from collections import Counter
from dataclasses import dataclass

import psutil
import pytest
from apache_beam.options.pipeline_options import PortableOptions
from apache_beam.transforms.environments import Environment

from tests.pipelines.runtime.stalling import Stall
from viscoref.core.errors import InputError, ResourceError, SettingsError
from viscoref.core.files import read_json
from viscoref.pipelines.runtime.beam import Step, run_step
from viscoref.pipelines.runtime.beam_pipeline import pipeline_options
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.storage import Storage

SHARDS = {name: name for name in "abc"}


@dataclass
class Spell(Step):
    version: str
    refuses: str = ""

    def process(self, shard, output):
        if shard == self.refuses:
            raise InputError(f"“{shard}” is\nbad")
        output.mkdir(parents=True, exist_ok=True)
        (output / shard).write_text(self.version)
        return Counter({self.version: 1})


@pytest.fixture
def finished(tmp_path):
    return FinishedShards(Storage.at(tmp_path / "shards"))


def test_only_unfinished_and_damaged_shards_are_made_again(finished, tmp_path):
    run_step(Spell("old"), {name: name for name in "ab"}, finished, tmp_path / "first")
    (tmp_path / "shards" / "b" / "b").write_text("o")
    assert run_step(Spell("new"), SHARDS, finished, tmp_path / "second") == {"old": 1, "new": 2}
    assert [path.read_text() for path in sorted((tmp_path / "second").iterdir())] == ["old", "new", "new"]


def test_a_users_error_comes_back_through_the_runner(finished, tmp_path):
    with pytest.raises(InputError, match=r"^“b” is\nbad$"):
        run_step(Spell("new", refuses="b"), SHARDS, finished, tmp_path / "output")
    assert "b" in finished.unfinished(SHARDS)


def test_shards_that_never_arrived_are_an_error(finished, tmp_path):
    with pytest.raises(ResourceError, match="set VISCOREF_STORAGE"):
        finished.gather(SHARDS, tmp_path / "output")


@pytest.mark.parametrize(
    ("flags", "error"), [("--runner=NoSuchRunner", ResourceError), ("--job_name='open", SettingsError)]
)
def test_bad_beam_options_are_named(finished, tmp_path, monkeypatch, flags, error):
    monkeypatch.setenv("VISCOREF_BEAM_OPTIONS", flags)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    with pytest.raises(error, match="VISCOREF_BEAM_OPTIONS"):
        run_step(Spell("new"), SHARDS, finished, tmp_path / "output")


@pytest.mark.parametrize(
    ("dies", "error", "message"),
    [(True, ResourceError, "lower VISCOREF_CORES"), (False, InputError, "^b is bad$")],
)
def test_one_process_that_fails_ends_the_step_and_the_others(
    finished, tmp_path, monkeypatch, dies, error, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "signal.py").write_text("raise SystemExit('a module in the workspace was imported')")
    earlier = {one.laddr.port for one in psutil.Process().net_connections()}
    with pytest.raises(error, match=message):
        run_step(Stall(tmp_path / "record", dies), SHARDS, finished, tmp_path / "output", processes=2)
    other = read_json(tmp_path / "record")
    assert not psutil.pid_exists(other["pid"]) and set(other["ports"]) <= earlier


@pytest.mark.parametrize(
    "flags", [["--sdk_container_image=ours"], ["--sdk_container_image=other", "--environment_config=ours"]]
)
def test_a_portable_runner_gets_the_workers_image(flags):
    no_staging = ["--sdk_location=container", "--experiments=disable_logging_submission_environment"]
    options = pipeline_options(["--runner=FlinkRunner", *no_staging, *flags]).view_as(PortableOptions)
    assert Environment.from_options(options).container_image == "ours"
