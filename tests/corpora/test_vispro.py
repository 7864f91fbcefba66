import pytest

from tests.corpora import samples
from viscoref.core.rejects import Rejection
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType
from viscoref.corpora.vispro import MAX_WORDS, read_vd_ref, read_vispro


@pytest.fixture
def read_one(tmp_path):
    def read(value, labelled=True):
        return next(read_vispro(samples.save_json(tmp_path / "vispro.jsonlines", value), labelled))

    return read


def test_a_vispro_dialog_keeps_its_offsets_and_labels(read_one):
    dialog = read_one(samples.vispro())
    assert (dialog.key, dialog.picture, dialog.objects) == ("dl:1", "42", [1, 18])
    assert dialog.speakers == ["caption", "a", "b", "a"]
    assert dialog.pronouns[0] == Pronoun(7, PronounType.LISTED, [(0, 1), (3, 4)], [(3, 4)], True)
    assert [dialog.words[pronoun.word] for pronoun in dialog.pronouns] == ["it", "it"]


def test_spaces_around_a_token_do_not_hide_a_pronoun(read_one):
    value = samples.vispro()
    value["sentences"][1][1] = " it\u00a0"
    assert read_one(value) == read_one(samples.vispro())


def test_for_prediction_the_labels_are_not_even_read(read_one):
    whole = read_one(samples.vispro(), labelled=False)
    assert (whole.pronouns, whole.clusters) == (None, None)
    assert read_one(samples.vispro() | {"pronoun_info": "hidden", "clusters": 0}, labelled=False) == whole


def test_a_key_and_sentences_are_enough_to_predict_on(read_one):
    bare = {"doc_key": 5, "sentences": samples.vispro()["sentences"]}
    dialog = read_one(bare, labelled=False)
    assert (dialog.key, dialog.picture) == ("5", "none:5")
    assert dialog.speakers == ["caption", "question", "answer", "question"]
    assert "pronoun_info" in read_one(bare).reason


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"correct_caption_NPs": [[5, 6]]}, "correct_caption_NPs has [5, 6]"),
        ({"clusters": [[[21, 22]]]}, "no inclusive span of 22 tokens"),
        ({"clusters": [[[4, 3]]]}, "clusters has [4, 3]"),
        ({"object_detection": [12]}, "not one of COCO's ids"),
        ({"speakers": [["a"]]}, "4 sentences have 1 lists"),
        ({"sentences": [["A", "dog"], []]}, "no tokens after its caption"),
        ({"sentences": [["A"], ["it"] * MAX_WORDS]}, f"the limit is {MAX_WORDS}"),
    ],
)
def test_a_bad_dialog_is_rejected_with_its_cause(change, reason, read_one):
    assert reason in read_one(samples.vispro() | change).reason


def test_vd_ref_offsets_are_moved_from_the_sentence_to_the_dialog(tmp_path):
    (dialog,) = read_vd_ref(samples.save_json(tmp_path / "vd-ref.jsonl", samples.vd_ref()))
    assert (dialog.picture, dialog.clusters) == ("9", [[(0, 2), (5, 5)]])


def test_vd_ref_may_label_a_dialog_twice_under_different_ids(tmp_path):
    path = samples.save_lines(tmp_path / "vd-ref.jsonl", map(samples.vd_ref, (1, 2, 1)))
    assert list(map(type, read_vd_ref(path))) == [CorefDialog, CorefDialog, Rejection]


def test_no_real_dialog_is_rejected(shared):
    vispro = read_vispro(shared / "data/test.vispro.1.1.jsonlines", labelled=True)
    assert list(map(type, vispro)) == [CorefDialog] * 250
    assert list(map(type, read_vd_ref(shared / "data/vd-ref.jsonlines"))) == [CorefDialog] * 1044
