import os
import threading

import psutil
import pytest
from apache_beam.options.pipeline_options import PortableOptions
from apache_beam.transforms.environments import Environment

from tests.faults.processes import until
from tests.pipelines.runtime.stalling import Spell, Stall
from viscoref.core.errors import InputError, ResourceError, SettingsError
from viscoref.core.files import read_json
from viscoref.pipelines.runtime.actors import Actors, map_on_actors
from viscoref.pipelines.runtime.beam import Beam
from viscoref.pipelines.runtime.beam_pipeline import pipeline_options
from viscoref.pipelines.runtime.cluster import Workers
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import ThisProcess, run_step
from viscoref.pipelines.runtime.storage import Storage

SHARDS = {name: name for name in "abc"}


@pytest.fixture
def finished(tmp_path):
    return FinishedShards(Storage.at(tmp_path / "shards"))


@pytest.fixture(params=[ThisProcess, Beam, pytest.param(Actors, marks=pytest.mark.heavy)])
def executor(request):
    if request.param is Actors:
        request.getfixturevalue("shared_ray")
    return request.param()


def test_only_unfinished_and_damaged_shards_are_made_again(finished, executor, tmp_path):
    run_step(Spell("old"), {name: name for name in "ab"}, finished, executor, tmp_path / "first")
    (tmp_path / "shards" / "b" / "b").write_text("o")
    assert run_step(Spell("new"), SHARDS, finished, executor, tmp_path / "second") == {"old": 1, "new": 2}
    assert [path.read_text() for path in sorted((tmp_path / "second").iterdir())] == ["old", "new", "new"]


def test_a_users_error_comes_back_through_the_executor(finished, executor, tmp_path):
    with pytest.raises(InputError, match=r"^“b” is\nbad$"):
        run_step(Spell("new", refuses="b"), SHARDS, finished, executor, tmp_path / "output")
    assert "b" in finished.unfinished(SHARDS)


@pytest.mark.usefixtures("shared_ray")
def test_an_actor_has_its_next_shard_while_the_driver_is_busy(tmp_path):
    def work(number):
        (tmp_path / str(number)).touch()
        return psutil.Process().cmdline()[0]

    made = map_on_actors(work, enumerate(range(9)), Workers(1, 1, use_gpu=False), "Touch")
    assert next(made) == (0, "ray::Touch")
    until((tmp_path / "2").exists, "the two shards after the first")
    assert not (tmp_path / "3").exists()
    assert [name for name, _ in made] == list(range(1, 9))


@pytest.mark.slow
@pytest.mark.usefixtures("shared_ray")
def test_both_shards_of_a_dead_actor_go_to_another_until_one_has_killed_three(tmp_path):
    def work(number):
        if number == 9 or not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number

    one = Workers(1, 1, use_gpu=False)
    assert list(map_on_actors(work, enumerate(range(3)), one, "Die")) == [(0, 0), (1, 1), (2, 2)]
    with pytest.raises(ResourceError, match="workers kept dying"):
        list(map_on_actors(work, enumerate([9, 0]), one, "Die"))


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
        run_step(Spell("new"), SHARDS, finished, Beam(), tmp_path / "output")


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
        run_step(Stall(tmp_path / "record", dies), SHARDS, finished, Beam(2), tmp_path / "output")
    other = read_json(tmp_path / "record")
    assert not psutil.pid_exists(other["pid"]) and set(other["ports"]) <= earlier


@pytest.mark.parametrize(
    "flags", [["--sdk_container_image=ours"], ["--sdk_container_image=other", "--environment_config=ours"]]
)
def test_a_portable_runner_gets_the_workers_image(flags):
    no_staging = ["--sdk_location=container", "--experiments=disable_logging_submission_environment"]
    options = pipeline_options(["--runner=FlinkRunner", *no_staging, *flags]).view_as(PortableOptions)
    assert Environment.from_options(options).container_image == "ours"
