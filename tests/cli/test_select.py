import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.cli.running import run_command
from tests.corpora import samples

PARAMS = Path(__file__).parents[2] / "params.yaml"


@pytest.fixture
def select(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return partial(run_command, capsys, "select")


def with_pronouns(*counts):
    return [{"caption": "his hat and her dog", "turns": ["what" + " It's" * count]} for count in counts]


@pytest.mark.parametrize(
    ("split", "dialogs", "selected", "pronouns"),
    [("train", 9975, 5182, 31389), ("val", 110, 83, 515), ("test", 50, 11, 58)],
)
def test_the_known_counts_of_the_real_files(split, dialogs, selected, pronouns, select, shared):
    result = select(shared / f"data/visdial_1.0_{split}.json", "--json")
    assert result.json == {"dialogs": dialogs, "selected": selected, "pronouns": pronouns}
    assert result.err == ""


def test_files_of_both_formats_add_up_and_the_caption_does_not_count(select):
    own = samples.save_lines(Path("[bold]chats.txt"), with_pronouns(3, 4, 10, 11))
    visdial = samples.save_json(Path("visdial.json"), samples.visdial())
    assert select(own, visdial, "--json").json == {"dialogs": 6, "selected": 3, "pronouns": 18}
    rows = select(own, visdial).rows
    assert ["[bold]chats.txt", "4", "2", "14"] in rows and ["Total", "6", "3", "18"] in rows


def test_one_bad_record_in_a_hundred_is_reported_and_more_are_refused(select):
    path = samples.save_lines(Path("dialogs.jsonl"), [{"turns": None}, *with_pronouns(*[4] * 99)])
    result = select(path, "--json")
    assert result.json == {"dialogs": 99, "selected": 99, "pronouns": 396}
    assert result.err.startswith("warning: dialogs.jsonl, line 1: there is no list of turns")
    samples.save_lines(path, [{"turns": None}, *with_pronouns(*[4] * 98)])
    error = select(path, "--json").error
    assert "dialogs.jsonl, line 1: there is no list of turns" in error and "1 of its 99 records" in error


def test_a_workspace_gives_the_range_and_the_share(select):
    settings = YAML().load(PARAMS)
    settings["select"].update(min_pronouns=0, max_pronouns=3)
    settings["ingest"].update(max_rejected_share=0.5)
    YAML().dump(settings, Path("params.yaml"))
    Path("dvc.yaml").touch()
    path = samples.save_lines(Path("dialogs.jsonl"), [*with_pronouns(0, 3, 4), {}])
    assert select(path, "--json").json == {"dialogs": 3, "selected": 2, "pronouns": 3}


def test_a_missing_file_gets_one_line(select):
    assert "absent.json can't be read" in select("absent.json", "--json").error


def test_neither_select_nor_score_loads_a_heavy_library(tmp_path):
    samples.save_json(tmp_path / "visdial", samples.visdial())
    samples.save_json(tmp_path / "ranks", samples.ranks())
    samples.save_json(tmp_path / "vispro", samples.vispro())
    samples.save_json(tmp_path / "clusters", samples.coref_prediction())
    script = """
import sys
from viscoref.cli.main import app
for command in ("select visdial", "score ranks visdial ranks", "score coref vispro clusters"):
    app(command.split(), standalone_mode=False)
assert not {"torch", "ray", "apache_beam", "mlflow"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
