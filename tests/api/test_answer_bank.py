import pytest

from viscoref import ViscorefError
from viscoref.core.model_info import BANK_FILE
from viscoref.corpora.records import Dialog, Round
from viscoref.models.dialog.answer_bank import AnswerBank, write_answer_bank

PAIRS = [
    *[("is it sunny", "yes")] * 9,
    *[("what color is the dog", answer) for answer in ("brown", "brown", "black")],
    *[(f"how many of kind {number}", f"about {number}") for number in range(200)],
]
DIALOGS = [Dialog(str(n), "", [Round(*pair), Round("unanswered")]) for n, pair in enumerate(PAIRS)]


def test_answers_to_similar_questions_come_before_frequent_ones(tmp_path):
    write_answer_bank(tmp_path, iter(DIALOGS))
    bank = AnswerBank(tmp_path)
    assert bank.candidates("what color is his dog")[:2] == ["brown", "black"]
    assert bank.candidates("how many of kind 150")[0] == "about 150"
    for question in ("how many", "\u732b"):
        candidates = bank.candidates(question)
        assert len(set(candidates)) == len(candidates) == 100
        assert "yes" in candidates


def test_the_order_of_the_dialogs_does_not_matter(tmp_path):
    write_answer_bank(tmp_path / "one", DIALOGS)
    write_answer_bank(tmp_path / "other", reversed(DIALOGS))
    assert (tmp_path / "one" / BANK_FILE).read_bytes() == (tmp_path / "other" / BANK_FILE).read_bytes()


def test_without_a_bank_the_mend_is_to_give_options(tmp_path):
    with pytest.raises(ViscorefError, match="give options"):
        AnswerBank(tmp_path)
