import pytest

from viscoref.core.errors import InputError
from viscoref.pipelines.runtime.jobs import Job, SavedModel, run_jobs
from viscoref.pipelines.runtime.storage import Storage


@pytest.fixture
def multiplying(tmp_path, monkeypatch):
    """A model that multiplies by the number in its file, and records what it is asked."""
    for folder in ("model", "more"):
        (tmp_path / folder).mkdir()
    (tmp_path / "more" / "factor").write_text("3")
    monkeypatch.chdir(tmp_path)
    asked = []

    def run(stop_at=None):
        def load(folder, more):
            asked.append("load")
            return int((more / "factor").read_text())

        def step(factor, numbers):
            if stop_at in numbers:
                raise InputError("stopped")
            asked.append(numbers)
            return [(one, one * factor) for one in numbers]

        asked.clear()
        jobs = {
            "plain": Job(step, range(5), tuple[int, int], shard_size=2),
            "none": Job(step, [], tuple[int, int], shard_size=2),
            "sent": Job(step, "ab", tuple[int, int], shard_size=2, sent=ord),
        }
        model = SavedModel(tmp_path / "model", "my_model:Mine", load, {"more": tmp_path / "more"})
        return run_jobs(model, jobs, Storage.at(tmp_path / "finished")), asked

    return run


EXPECTED = {"plain": [(one, 3 * one) for one in range(5)], "none": [], "sent": [(97, 291), (98, 294)]}


def test_the_model_is_loaded_once_and_results_keep_their_order(multiplying):
    assert multiplying() == (EXPECTED, ["load", [0, 1], [2, 3], [4], [97, 98]])


def test_a_stopped_run_makes_only_the_other_shards(multiplying, capsys):
    with pytest.raises(InputError):
        multiplying(stop_at=4)
    assert multiplying() == (EXPECTED, ["load", [4], [97, 98]])
    assert "2 of 4 shards are kept" in capsys.readouterr().err
    assert multiplying() == (EXPECTED, [])


@pytest.mark.parametrize("edited", ["model/weights", "more/factor", "my_model.py"])
def test_no_shard_is_kept_from_other_weights_or_code(multiplying, tmp_path, edited):
    _, first = multiplying()
    expected = list(first)
    (tmp_path / edited).write_text("4")
    assert multiplying()[1] == expected


def test_a_damaged_shard_is_named_and_made_again(multiplying, tmp_path, capsys):
    multiplying()
    shard = sorted((tmp_path / "finished").glob("*/*/*"))[1]
    shard.write_bytes(shard.read_bytes()[:-3])
    assert multiplying() == (EXPECTED, ["load", [2, 3]])
    assert f"{shard.name} is damaged" in capsys.readouterr().err
