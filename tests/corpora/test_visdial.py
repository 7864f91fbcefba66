import pytest

from tests.corpora import samples
from viscoref.core.errors import InputError
from viscoref.core.rejects import Rejection
from viscoref.corpora.records import Round, string_id
from viscoref.corpora.visdial import MAX_ROUNDS, VisDialFile, read_relevance
from viscoref.dialogs.turns import MAX_UTTERANCE_CHARACTERS


@pytest.fixture
def opened(tmp_path):
    return lambda value: VisDialFile(samples.save_json(tmp_path / "visdial.json", value))


def test_indices_become_texts_and_options_their_ids(opened):
    file = opened(samples.visdial())
    first, second = file.records()
    options = list(map(string_id, samples.ANSWERS))
    assert (first.picture, first.caption) == ("7", "a man and his dog")
    assert first.turns == ["is it his dog", "answer 3", "what's he doing with it", "answer 4"]
    assert second.rounds == [Round("is the café open", "answer 5", options, 5)]
    assert [file.used_strings()[option] for option in options] == samples.ANSWERS


def test_case_spacing_and_question_marks_make_no_difference(opened):
    clean, typed = list(opened(samples.visdial()).records()), samples.visdial()
    typed["data"]["questions"] = [f" {text.upper()} ?" for text in typed["data"]["questions"]]
    typed["data"]["answers"] = [text.title().replace(" ", "\u00a0 ") for text in samples.ANSWERS]
    assert list(opened(typed).records()) == clean


def test_a_test_split_has_options_and_no_answer_in_its_last_round(opened):
    value = samples.visdial()
    value["data"]["dialogs"][0]["dialog"] = [
        {"question": 0, "answer": 3},
        {"question": 1, "answer_options": list(range(100))},
    ]
    earlier, last = next(opened(value).records()).rounds
    assert earlier == Round("is it his dog", "answer 3")
    assert (last.answer, len(last.options), last.true_option) == (None, 100, None)


@pytest.mark.parametrize("absent", ["answer", "gt_index"])
def test_either_the_answer_or_its_index_is_enough(absent, opened):
    clean, value = list(opened(samples.visdial()).records()), samples.visdial()
    del value["data"]["dialogs"][0]["dialog"][0][absent]
    assert list(opened(value).records()) == clean


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"question": 3}, "index 3 is past the end of the 3 questions"),
        ({"question": -1}, "dialog.0.question"),
        ({"gt_index": 4}, "counts from 0"),
        ({"answer_options": list(range(99))}, "at least 100"),
        ({"answer_options": [0] * 100, "gt_index": None}, "not among answer_options"),
        ({"answer": None, "gt_index": None}, "round 1 has no answer"),
    ],
)
def test_a_bad_round_rejects_its_dialog_alone_but_stops_evaluation(change, reason, opened):
    value = samples.visdial()
    value["data"]["dialogs"][0]["dialog"][0] |= change
    rejection, dialog = opened(value).records()
    assert rejection.place == "dialog 1" and reason in rejection.reason
    assert dialog.picture == "8"
    with pytest.raises(InputError, match=r"visdial\.json, dialog 1: "):
        opened(value).evaluation_dialogs()


@pytest.mark.parametrize("excess", [0, 1])
def test_the_limits_on_rounds_and_characters_are_exact(excess, opened):
    value = samples.visdial()
    value["data"]["dialogs"][0]["dialog"] = [{"question": 0, "answer": 0}] * (MAX_ROUNDS + excess)
    value["data"]["questions"][2] = "a" * (MAX_UTTERANCE_CHARACTERS + excess)
    assert [isinstance(record, Rejection) for record in opened(value).records()] == [bool(excess)] * 2


def test_two_dialogs_may_share_a_picture_except_in_evaluation(opened):
    value = samples.visdial()
    value["data"]["dialogs"][1]["image_id"] = "7"
    assert [dialog.picture for dialog in opened(value).records()] == ["7", "7"]
    with pytest.raises(InputError, match="image_id 7 occurs twice"):
        opened(value).evaluation_dialogs()


def test_broken_json_is_quoted(tmp_path):
    (tmp_path / "visdial.json").write_text('{"data": {"questions": ["is it wet" "is it dry"]}}')
    with pytest.raises(InputError, match=r"not one valid JSON object .* Near: .*is it wet"):
        VisDialFile(tmp_path / "visdial.json")


def test_another_kind_of_file_is_refused(opened):
    with pytest.raises(InputError, match=r"no list at data\.questions"):
        opened(samples.relevance())


def test_relevance_is_read_under_both_of_its_official_names(tmp_path):
    val = samples.relevance()[0]
    train = {"image_id": 8, "round_id": 2, "relevance": val["gt_relevance"]}
    first, second = read_relevance(samples.save_json(tmp_path / "dense.json", [val, train]))
    assert first.relevance == second.relevance == val["gt_relevance"]


@pytest.mark.parametrize(("split", "count"), [("val", 110), ("test", 50)])
def test_no_real_dialog_is_rejected(split, count, shared):
    assert len(VisDialFile(shared / f"data/visdial_1.0_{split}.json").evaluation_dialogs()) == count
