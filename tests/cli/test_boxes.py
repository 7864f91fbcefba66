"""`score boxes`, `predict boxes` and `resolve --draw`."""

import pytest
import skimage.data
from PIL import Image, ImageChops

from tests.api.conftest import save_untrained
from tests.cli.running import run_command
from tests.corpora.samples import boxed_vd_ref, save_lines


def prediction(number, *mentions, size=(640, 480)):
    keys = ("sentence_id", "start", "end", "boxes")
    found = [dict(zip(keys, one, strict=True)) for one in mentions]
    return {"id": number, "image": boxed_vd_ref()["image"], "size": size, "mentions": found}


@pytest.fixture
def gold(tmp_path):
    return save_lines(tmp_path / "vd-ref.jsonlines", [boxed_vd_ref(1), boxed_vd_ref(2)])


def test_a_mention_that_is_not_found_is_wrong(gold, tmp_path, capsys):
    right = [[10, 20, 110, 70]]
    predictions = [
        prediction(1, (1, 1, 1, right), (0, 1, 2, right)),
        prediction(2, (0, 0, 2, right), size=(110, 70)),
    ]
    scores = run_command(
        capsys, "score", "boxes", gold, save_lines(tmp_path / "p", predictions), "--json"
    ).json
    assert {name: (one["accuracy"], one["whole_picture"], one["gold"]) for name, one in scores.items()} == {
        "pronouns": (50, 50, 2),
        "noun_phrases": (100, 50, 2),
    }


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [
        ([prediction(1)], "1 dialog has no prediction"),
        ([prediction(1), prediction(2), prediction(3)], "1 prediction has no dialog"),
        ([prediction(1), prediction(2, size=(64, 48))], "at full size"),
        ([prediction(1), prediction(2, (1, 1, 1, [[100, 20, 10, 50]]))], "not have a width and height"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(gold, tmp_path, capsys, predictions, cause):
    assert cause in run_command(capsys, "score", "boxes", gold, save_lines(tmp_path / "p", predictions)).error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--draw", "out.png"], "--image"),
        (["--image", "a.png", "--draw", "out.txt"], "ends in .png"),
        (["--image", "a.png", "--draw", "a.png"], "own picture"),
    ],
)
def test_a_drawing_that_cannot_be_made_is_refused(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dialog.txt").write_text("Is she smiling?")
    Image.new("RGB", (40, 40)).save("a.png")
    assert cause in run_command(capsys, "resolve", "dialog.txt", *arguments).error


@pytest.mark.heavy
def test_the_boxes_are_drawn_predicted_and_scored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = ["--model", save_untrained(tmp_path / "model", "coref", link_threshold=0.02)]
    picture, record = Image.fromarray(skimage.data.astronaut()), boxed_vd_ref()
    picture.save(record["image"])
    (tmp_path / "dialog.txt").write_text("Caption: A woman\nQ: Is she smiling?")
    arguments = ["dialog.txt", "--image", record["image"], "--draw", "drawn.png", "--json"]
    [pronoun] = run_command(capsys, "resolve", *arguments, *model).json["pronouns"]
    assert [pronoun["object"]] == pronoun["objects"] == pronoun["antecedents"][0]["objects"]
    left, top, right, bottom = pronoun["object"]["box"]
    changed = ImageChops.difference(Image.open("drawn.png"), Image.open(record["image"])).getbbox()
    assert changed == pytest.approx((left, top, right, bottom), abs=2)

    record["dialog"][0]["text"][1:3], record["dialog"][1]["text"][1] = ["young", "woman"], "she"
    record["image_ref"] = [{"cluster_id": 0, "x": 20, "y": 15, "w": 345, "h": 497}]
    gold = save_lines(tmp_path / "vd-ref.jsonlines", [record])
    assert (
        run_command(capsys, "predict", "boxes", gold, "--pictures", ".", "--out", "found", *model).code == 0
    )
    assert run_command(capsys, "score", "boxes", gold, "found", "--json").json["pronouns"]["correct"] == 1


@pytest.mark.slow
def test_predicted_boxes_follow_the_ready_models_choice_of_object(tmp_path, monkeypatch, capsys):
    """Without the chooser, "it" is never a person."""
    monkeypatch.chdir(tmp_path)
    record = boxed_vd_ref()
    Image.fromarray(skimage.data.astronaut()).save(record["image"])
    record["dialog"][0]["text"] = ["taken", "long", "long", "ago"]
    record["dialog"][1]["text"] = ["is", "it", "a", "man", "or", "a", "woman"]
    record["image_ref"] = [{"cluster_id": 0, "x": 20, "y": 15, "w": 345, "h": 497}]
    gold = save_lines(tmp_path / "vd-ref.jsonlines", [record])
    run_command(
        capsys, "predict", "boxes", gold, "--pictures", ".", "--out", "found", "--model", "ready-small"
    )
    assert run_command(capsys, "score", "boxes", gold, "found", "--json").json["pronouns"]["correct"] == 1
