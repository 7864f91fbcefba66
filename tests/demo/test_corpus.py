import json
import os
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from viscoref.core.files import file_digest
from viscoref.core.settings import DemoSettings
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.demo.corpus import write_demo_corpus

SPLITS = ("train", "val", "test")
PRONOUNS = {"it", "he", "she", "they", "him", "her", "them", "its", "his", "their"}
USUAL = DemoSettings(
    seed=0, train_pictures=24, evaluation_pictures=40, ranking_dialogs=800, coref_dialogs=600
)
SMALLEST = DemoSettings(seed=1, train_pictures=4, evaluation_pictures=4, ranking_dialogs=50, coref_dialogs=50)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo_corpus(folder, USUAL)
    return folder


@pytest.fixture(scope="module")
def records(corpus):
    return [record for split in SPLITS for record in vispro(corpus, split)]


def visdial(folder, split):
    return json.loads((folder / f"visdial_1.0_{split}.json").read_text())["data"]


def vispro(folder, split):
    return [json.loads(line) for line in (folder / f"{split}.vispro.1.1.jsonlines").read_text().splitlines()]


def exchanges(data, dialog):
    answered = [round_ for round_ in dialog["dialog"] if "answer" in round_]
    return [(data["questions"][round_["question"]], data["answers"][round_["answer"]]) for round_ in answered]


def words(record):
    return [token.lower() for sentence in record["sentences"] for token in sentence]


def digests(folder):
    return {path.name: file_digest(path) for path in folder.rglob("*") if path.is_file()}


def test_bytes_depend_on_the_seed_and_not_on_the_process(tmp_path):
    script = (
        "import sys, pathlib; from viscoref.demo.corpus import DemoSettings, write_demo_corpus;"
        "write_demo_corpus(pathlib.Path(sys.argv[1]), DemoSettings.model_validate_json(sys.argv[2]));"
        "assert 'torch' not in sys.modules"
    )
    for hash_seed in "12":
        command = [sys.executable, "-c", script, tmp_path / hash_seed, SMALLEST.model_dump_json()]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    write_demo_corpus(tmp_path / "reseeded", SMALLEST.model_copy(update={"seed": 2}))
    first, second, reseeded = (digests(tmp_path / name) for name in ("1", "2", "reseeded"))
    assert first == second
    assert all(reseeded[name] != digest for name, digest in first.items())
    # Even the smallest corpus has answers enough to give its rounds 100 options.
    assert len(visdial(tmp_path / "1", "train")["answers"]) > 100


def test_more_pictures_than_dialogs(tmp_path):
    write_demo_corpus(tmp_path, SMALLEST.model_copy(update={"train_pictures": 55}))
    assert len(vispro(tmp_path, "train")) == len(visdial(tmp_path, "train")["dialogs"]) == 50


def test_every_visdial_dialog_has_its_picture(corpus):
    prefixes = {"train": "COCO_train2014", "val": "VisualDialog_val2018", "test": "VisualDialog_test2018"}
    ids = {split: {dialog["image_id"] for dialog in visdial(corpus, split)["dialogs"]} for split in SPLITS}
    assert [len(ids[split]) for split in SPLITS] == [24, 40, 4]
    assert sorted(set.union(*ids.values())) == list(range(900_000_000, 900_000_068))
    names = {f"{prefixes[split]}_{image_id:012d}.jpg" for split in SPLITS for image_id in ids[split]}
    assert {path.name for path in (corpus / "images").iterdir()} == names


def test_training_dialogs(corpus):
    data = visdial(corpus, "train")
    assert [len(dialog["dialog"]) for dialog in data["dialogs"]] == [10] * 800
    assert all(
        set(round_) == {"question", "answer"} for dialog in data["dialogs"] for round_ in dialog["dialog"]
    )
    assert len(set(data["answers"])) == len(data["answers"]) >= 200
    assert all(re.fullmatch(r"[a-z0-9', ]+", text) for text in data["questions"] + data["answers"])
    texts = [" ".join(map(" ".join, exchanges(data, dialog))) for dialog in data["dialogs"]]
    counts = [sum(word in PRONOUNS for word in re.findall(r"\w+", text)) for text in texts]
    assert 0.4 < np.mean([4 <= count <= 10 for count in counts]) < 0.7


def test_options_and_their_relevance(corpus):
    data = visdial(corpus, "val")
    dense = json.loads((corpus / "visdial_1.0_val_dense_annotations.json").read_text())
    rounds = [round_ for dialog in data["dialogs"] for round_ in dialog["dialog"]]
    for round_ in rounds:
        assert len({data["answers"][option] for option in round_["answer_options"]}) == 100
        assert round_["answer_options"][round_["gt_index"]] == round_["answer"]
    assert len({round_["gt_index"] for round_ in rounds}) > 90
    for dialog, graded in zip(data["dialogs"], dense, strict=True):
        assert graded["image_id"] == dialog["image_id"]
        assert graded["gt_relevance"][dialog["dialog"][graded["round_id"] - 1]["gt_index"]] == 1
    assert any(0 < grade < 1 for graded in dense for grade in graded["gt_relevance"])


def test_test_dialogs_stop_at_a_question(corpus):
    for dialog in visdial(corpus, "test")["dialogs"]:
        *history, last = dialog["dialog"]
        assert all(set(round_) == {"question", "answer"} for round_ in history)
        assert set(last) == {"question", "answer_options"}
        assert len(set(last["answer_options"])) == 100


def test_answers_tell_what_the_pixels_show_and_the_caption_does_not(corpus):
    data = visdial(corpus, "val")
    brightness = {True: [], False: []}
    for dialog in data["dialogs"]:
        with Image.open(corpus / "images" / f"VisualDialog_val2018_{dialog['image_id']:012d}.jpg") as picture:
            assert picture.size == (320, 256)
            pixels = np.asarray(picture)
        answers = " ".join(answer for _, answer in exchanges(data, dialog))
        assert ("black and white" in answers) == (np.ptp(pixels, axis=2).max() <= 2)
        brightness["night" in answers].append(np.percentile(pixels.max(axis=2), 99))
        assert len(re.findall(r"\b(grass|gravel|bricks)\b", answers)) == 1
        assert not re.search(r"\b(grass|gravel|bricks|night|day|color|left|right)\b", dialog["caption"])
    assert max(brightness[True]) < min(brightness[False])


def test_vispro_dialogs_have_either_a_picture_or_labels(corpus, records):
    assert [len(vispro(corpus, split)) for split in SPLITS] == [600, 40, 120]
    pictured = [(corpus / "images" / record["image_file"]).exists() for record in records]
    assert pictured == ["object_detection" not in record for record in records]
    assert sum(pictured) == 24 + 40


def test_vispro_labels_agree_with_each_other(records):
    for record in records:
        tokens, caption_length = words(record), len(record["sentences"][0])
        assert [speakers[0] for speakers in record["speakers"]] == ["caption", *["question", "answer"] * 10]
        assert list(map(len, record["speakers"])) == list(map(len, record["sentences"]))
        counted = [[at, at] for at in range(caption_length, len(tokens)) if tokens[at] in PRONOUNS]
        assert [info["current_pronoun"] for info in record["pronoun_info"]] == counted
        clustered = []
        for info in record["pronoun_info"]:
            pronoun, candidates, correct = info["current_pronoun"], info["candidate_NPs"], info["correct_NPs"]
            assert all(before[1] < after[0] for before, after in pairwise([*candidates, pronoun]))
            assert not any(first == last and tokens[first] in PRONOUNS for first, last in candidates)
            assert [span for span in candidates if span[0] < caption_length] == record["correct_caption_NPs"]
            cluster = next((cluster for cluster in record["clusters"] if pronoun in cluster), [])
            assert correct == [span for span in candidates if span in cluster]
            assert bool(correct) == bool(cluster) == (info["reference_type"] == 0)
            assert info["not_discussed"] == (bool(correct) and correct[-1][1] < caption_length)
            clustered += [pronoun, *correct] if correct else []
        assert sorted(set(map(tuple, clustered))) == sorted(tuple(s) for c in record["clusters"] for s in c)


def test_a_cluster_keeps_to_one_pronoun(records):
    families = [{"he", "him", "his"}, {"she", "her"}, {"it", "its"}, {"they", "them", "their"}]
    for record in records:
        tokens = words(record)
        for cluster in record["clusters"]:
            used = {tokens[first] for first, last in cluster if first == last} & PRONOUNS
            assert any(used <= family for family in families)


def test_no_dialog_or_picture_is_in_two_splits(corpus, records):
    assert len({record["doc_key"] for record in records}) == len(records)
    assert len({record["image_file"][-16:] for record in records}) == len(records)
    assert len({str(record["sentences"][1:]) for record in records}) == len(records)
    files = [visdial(corpus, split) for split in ("train", "val")]
    texts = [tuple(exchanges(data, dialog)) for data in files for dialog in data["dialogs"]]
    assert len(set(texts)) == len(texts)


def test_stories_are_varied(records):
    stories = [record for record in records if "object_detection" in record]
    assert {label for story in stories for label in story["object_detection"]} <= set(CLASS_NAMES)
    assert len({label for story in stories for label in story["object_detection"]}) >= 75
    assert len({word for story in stories for word in words(story)}) > 900
    assert len({tuple(question) for story in stories for question in story["sentences"][1::2]}) > 3000
    pronouns = [(words(story), info) for story in stories for info in story["pronoun_info"]]
    forms = Counter(tokens[info["current_pronoun"][0]] for tokens, info in pronouns)
    assert all(forms[pronoun] >= 30 for pronoun in PRONOUNS)
    types = Counter(info["reference_type"] for _, info in pronouns)
    assert types[0] > 2 * types[2] > 4 * types[1] > 400
    assert 0.18 < sum(info["not_discussed"] for _, info in pronouns) / types[0] < 0.32
