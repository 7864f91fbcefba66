import json

import pytest
from typer.testing import CliRunner

from tests.corpora import samples
from viscoref import ViscorefError
from viscoref.cli.main import app

LINES = ["A man and [bold]<b>his</b> dog :smile:", "Is he old?", "No, he\u2019s not", "What color is it"]


@pytest.fixture
def dialog(tmp_path):
    labelled = (f"  {label}: {line}\r\n" for label, line in zip(["Caption", *"QAQ"], LINES, strict=True))
    path = tmp_path / "mon café.txt"
    path.write_bytes("".join(labelled).encode("utf-16"))
    return path


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_resolve_prints_the_fixed_keys_and_nothing_else(dialog, resolver_folder):
    result = run("resolve", dialog, "--model", resolver_folder, "--json")
    found = json.loads(result.stdout)
    assert list(found) == ["pronouns", "rewritten", "standalone", "picture_errors"]
    assert len(found["rewritten"]) == len(LINES)
    assert [one["text"] for one in found["pronouns"]] == ["his", "he", "he", "it"]
    assert any(one["antecedents"] for one in found["pronouns"])
    for one in found["pronouns"]:
        place = ["turn", "start", "end", "text", "objects"]
        link = ["type", "antecedents", "object", "confidence"]
        assert list(one) == [*place, *link, "unchanged", "name", "named_from"]
        assert all(list(antecedent) == place for antecedent in one["antecedents"])
        for mention in (one, *one["antecedents"]):
            assert LINES[mention["turn"]][mention["start"] : mention["end"]] == mention["text"]
    assert "synthetic" in result.stderr


def test_in_a_terminal_the_text_stays_as_it_is(dialog, resolver_folder, ranker_folder):
    shown = run("resolve", dialog, "--model", resolver_folder).stdout
    assert all(line in shown for line in LINES) and "Refers to" in shown
    shown = run("answer", dialog, "--model", ranker_folder, "--option", "[red]", "--option", "no").stdout
    assert LINES[3] in shown and "[red]" in shown


def test_answer_says_when_it_cannot_use_the_picture(dialog, untrained, tmp_path, cat_photo):
    result = run("answer", dialog, "--model", untrained(tmp_path, "dialog"), "--image", cat_photo, "--json")
    found = json.loads(result.stdout)
    assert (found["turn"], found["question"], len(found["answers"])) == (3, LINES[3], 4)
    assert "warning: this model was trained on text alone" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "absent"], "absent holds no model"),
        (["--model", "models:/viscoref-coref@champion"], "no MLflow store"),
    ],
)
def test_without_a_model_the_error_says_how_to_name_one(dialog, monkeypatch, arguments, cause):
    monkeypatch.chdir(dialog.parent)
    with pytest.raises(ViscorefError, match=cause):
        run("resolve", dialog, *arguments)
    assert list(dialog.parent.iterdir()) == [dialog]


def test_a_heat_map_has_the_dialogs_pronouns_and_the_pictures_objects(
    dialog, resolver_folder, cat_photo, tmp_path
):
    arguments = ["heat-map", dialog, "--model", resolver_folder, "--out", tmp_path / "map.svg"]
    with pytest.raises(ViscorefError, match="give it with --image"):
        run(*arguments)
    run(*arguments, "--image", cat_photo)
    drawn = (tmp_path / "map.svg").read_text(encoding="utf-8")
    assert all(f"<!-- {label} -->" in drawn for label in ("null", "cat", "he", "it"))


def test_a_vispro_dialog_brings_its_own_objects_to_the_heat_map(resolver_folder, tmp_path):
    file = samples.save_json(tmp_path / "vispro", record := samples.vispro())
    arguments = ["heat-map", file, "--model", resolver_folder, "--out", tmp_path / "map.PNG", "--key"]
    with pytest.raises(ViscorefError, match="no dialog with the doc_key"):
        run(*arguments, "absent")
    run(*arguments, record["doc_key"])
    assert (tmp_path / "map.PNG").read_bytes().startswith(b"\x89PNG")
