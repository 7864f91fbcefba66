import csv
import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from tests.survey.simulated import turns, write_visdial
from viscoref import ViscorefError
from viscoref.survey.checkpoints import checkpoint
from viscoref.survey.keys import read_keys


def shown(page):
    return json.loads(re.search(r'id="questions">(.*?)</script>', page.read_text(encoding="utf-8"))[1])


def test_nine_consecutive_pronouns_and_one_checkpoint_between_dialogs(key):
    assert [len(questions) for questions in key.surveys.values()] == [10, 10, 7]
    asked = [(one.dialog, one.word) for survey in key.surveys.values() for one in survey if not one.expected]
    assert asked == [(dialog.key, word) for dialog in key.real_dialogs() for word in dialog.pronouns]
    for questions in key.surveys.values():
        (place,) = [index for index, one in enumerate(questions) if one.expected]
        assert not {one.dialog for one in questions[:place]} & {one.dialog for one in questions[place:]}


def test_a_page_tells_neither_which_question_is_the_checkpoint_nor_its_answer(key):
    for survey, questions in key.surveys.items():
        page = Path(f"surveys/batch-001/pages/{survey}.html")
        assert "checkpoint" not in page.read_text(encoding="utf-8").lower()
        data = shown(page)
        assert set(data) == {"format", "answersFormat", "dialogs", "questions"}
        assert {tuple(question) for question in data["questions"]} == {("dialog", "word")}
        assert {tuple(dialog) for dialog in data["dialogs"]} == {("sentences", "phrases", "picture")}
        assert {len(dialog["sentences"]) for dialog in data["dialogs"]} == {7}
        assert [question["word"] for question in data["questions"]] == [one.word for one in questions]


def test_a_checkpoint_keeps_its_hosts_phrases_and_no_one_place_is_always_right(key):
    host, places = key.real_dialogs()[0], set()
    for seed in range(200):
        dialog, word, expected = checkpoint(host, "c", random.Random(seed))
        texts = {" ".join(dialog.words[first : last + 1]) for first, last in dialog.phrases}
        assert {text for text in texts if text.split()[0] not in ("my", "a", "some", "the")} <= {
            "2 spots",
            "its tail",
        }
        assert dialog.phrases == sorted(dialog.phrases)
        owner = dialog.words[expected[0]]
        assert owner == {"he": "my", "she": "my", "it": "a", "they": "some"}[dialog.words[word]]
        places.add(dialog.candidates(word)[::-1].index(expected))
    assert places == {0, 1, 2}


def test_each_batch_takes_new_dialogs_and_those_with_pictures_first(viscoref, tmp_path):
    dialogs, pictures = write_visdial(tmp_path / "dialogs.json"), tmp_path / "my pictures"
    pictures.mkdir()
    Image.new("CMYK", (1600, 1200)).save(pictures / "COCO_val2014_000000000005.jpg")
    with zipfile.ZipFile(pictures / "more.zip", "w") as archive, archive.open("6.png", "w") as member:
        Image.new("RGBA", (40, 30), "red").save(member, "PNG")
    first = viscoref("survey", dialogs, dialogs, "--pictures", pictures, "--dialogs", 3)
    before = Path(first["batch"], "key.json").read_bytes()
    second = viscoref("survey", dialogs)

    counts = [(made["dialogs"], made["without_picture"], made["remaining"]) for made in (first, second)]
    assert counts == [(3, 1, 3), (3, 3, 0)]
    assert [dialog.picture for dialog in read_keys(Path("surveys")).real_dialogs()] == list("561234")
    assert Path(first["batch"], "key.json").read_bytes() == before
    sizes = {Image.open(path).size for path in Path(first["batch"], "mturk/pictures").iterdir()}
    assert sizes == {(640, 480), (40, 30)}
    with pytest.raises(ViscorefError, match="no selected dialog is left"):
        viscoref("survey", dialogs)


def test_a_broken_picture_leaves_no_half_batch(viscoref, tmp_path):
    (tmp_path / "2.jpg").write_text("no picture")
    with pytest.raises(ViscorefError, match=r"2\.jpg is not a JPEG"):
        viscoref("survey", write_visdial(tmp_path / "dialogs.json"), "--pictures", tmp_path)
    assert [path.name for path in Path("surveys").iterdir()] == ["answers"]


def test_dialogs_that_ingest_would_refuse_are_left_out_and_named(viscoref, tmp_path):
    def turns_of(number):
        return [*turns(number)[:-1], "z" * [1, 300, 2000][number]]

    made = viscoref("survey", write_visdial(tmp_path / "dialogs.json", 3, turns_of))
    assert (made["dialogs"], made["remaining"]) == (1, 0)
    assert [one["place"][-8:] for one in made["left_out"]] == ["dialog 3", "icture 2"]


def test_dialog_text_stays_text_in_the_csv(viscoref, tmp_path):
    hostile = '=cmd("x") </script><b>&amp; ${survey} \U0001f415, it is'
    viscoref("survey", write_visdial(tmp_path / "dialogs.json", 1, lambda n: [hostile, *turns(n)[1:]]))
    batch = Path("surveys/batch-001/mturk/batch.csv").read_text(encoding="ascii")
    (row,) = csv.DictReader(batch.splitlines())
    assert not set(batch) & set("<>&$")
    assert [cell[0] for cell in row.values()] == ["s", "{"]
    questions = ["".join(dialog["sentences"][1]) for dialog in json.loads(row["questions"])["dialogs"]]
    assert hostile.replace(" ", "") + "?" in questions
    template = Path("surveys/batch-001/mturk/template.html").read_text(encoding="utf-8")
    assert re.findall(r"\$\{(.*?)\}", template) == list(row)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "in no workspace"),
        (["dialogs.json", "--model", "m"], "--model does nothing alone"),
        (["dialogs.json", "--pictures", "absent"], "absent is no folder"),
        (["dialogs.json", "--pictures", "."], "has no picture of these dialogs"),
        (["few.json"], "no dialog has 4 to 10 pronouns"),
    ],
)
def test_mistakes_are_named(viscoref, tmp_path, arguments, message):
    write_visdial(tmp_path / "dialogs.json")
    write_visdial(tmp_path / "few.json", 2, lambda number: turns(number)[:2])
    with pytest.raises(ViscorefError, match=message):
        viscoref("survey", *arguments)


def test_a_key_that_is_copied_later_or_lost_is_named(key):
    folder, path = Path("surveys"), Path("surveys/batch-001/key.json")
    shutil.copytree(path.parent, folder / "batch-002")
    with pytest.raises(ViscorefError, match="batch-002 repeats"):
        read_keys(folder)
    path.write_text('{"format": 2}')
    with pytest.raises(ViscorefError, match="format 2, from a later release"):
        read_keys(folder)
    path.unlink()
    with pytest.raises(ViscorefError, match="missing or damaged"):
        read_keys(folder)


def test_a_dialogs_own_picture_path_is_used_and_one_of_a_thing_is_singular(viscoref, tmp_path):
    (tmp_path / "june").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "june" / "Walk.png")
    record = {"caption": "a dog", "turns": turns(1), "picture": "june/Walk.png"}
    (tmp_path / "chats.jsonl").write_text(json.dumps(record))
    assert "1 survey on 4 pronouns of 1 dialog;" in viscoref("survey", "chats.jsonl", as_json=False)
    assert "data:image/jpeg" in next(tmp_path.rglob("pages/*.html")).read_text()
