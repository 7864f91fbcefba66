import pytest
from PIL import Image

from viscoref import Dialog, Ranker, ViscorefError
from viscoref.corpora import records
from viscoref.corpora.records import Round, string_id
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.dialog.ranking import rank
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.dialog.utterances import SubwordCache

TURNS = ["Is he old?", "No, he isn\u2019t", "What color is it?"]
OPTIONS = ["Brown", "yes", "I can't tell", "2", "it is red"]


@pytest.fixture(scope="module")
def ranker(ranker_folder):
    return Ranker(ranker_folder)


def test_the_order_is_the_one_that_evaluation_gives(ranker, ranker_folder):
    options = [option.lower() for option in OPTIONS]
    rounds = [Round("is he old", "no, he isn't"), Round("what color is it", None, [*map(string_id, options)])]
    dialog, model = records.Dialog("1", "a man", rounds), load_ranker(ranker_folder)
    texts = {string_id(text): text for text in (dialog.caption, *dialog.turns, *options)}
    [expected] = rank(
        model, SubwordCache(model.tokenizer, FreshStrings(texts, LexiconAnalyser())), dialog, None
    )

    ranking = ranker.answer(Dialog(TURNS, caption="A man", options=OPTIONS))
    assert (ranking.turn, ranking.question) == (3, TURNS[2])
    assert [answer.text for answer in ranking.answers] == [
        option for _, option in sorted(zip(expected.ranks, OPTIONS, strict=True))
    ]
    assert sum(answer.probability for answer in ranking.answers) == pytest.approx(1)


def test_a_batch_keeps_its_order(ranker):
    dialogs = [Dialog(TURNS, options=OPTIONS), Dialog(TURNS[:1])]
    assert [ranking.question for ranking in ranker.answer_all(dialogs)] == [TURNS[2], TURNS[0]]


def test_neither_a_given_answer_nor_the_order_of_options_has_a_say(ranker):
    plain = ranker.answer(Dialog(TURNS, options=OPTIONS))
    assert ranker.answer(Dialog([*TURNS, "A: Brown"], options=OPTIONS[::-1])).answers == [
        type(answer)(answer.text, pytest.approx(answer.probability)) for answer in plain.answers
    ]


def test_every_option_comes_back_as_written(ranker):
    first, second = ranker.answer(Dialog(TURNS, options=["Yes", "yes"])).answers
    assert (first.text, second.text, first.probability) == ("Yes", "yes", 0.5)


@pytest.mark.parametrize(
    "turns",
    [
        ["any people"],
        ["A: hi", "Q: is it big", "Q: is it red", "A: no", "A: pink", "Q: why"],
        TURNS[:2] * 400,
    ],
)
def test_without_options_the_training_answers_are_ranked(ranker, turns):
    assert {answer.text for answer in ranker.answer(Dialog(turns)).answers} == {"brown", "red", "yes", "no"}


def test_a_dialog_needs_a_question(ranker):
    with pytest.raises(ViscorefError, match="no question"):
        ranker.answer(Dialog([], caption="a dog"))


def test_the_picture_counts_in_whatever_form_it_comes(ranker, cat_photo):
    with Image.open(cat_photo) as image:
        blind, *seeing = (
            ranker.answer(Dialog(TURNS, options=OPTIONS, picture=picture))
            for picture in (None, str(cat_photo), cat_photo.read_bytes(), image)
        )
    assert blind != seeing[0] == seeing[1] == seeing[2]


def test_a_model_trained_on_text_says_that_the_picture_is_unused(untrained, tmp_path, cat_photo):
    ranker = Ranker(untrained(tmp_path, "dialog"))
    with pytest.warns(UserWarning, match="picture is not used"):
        assert ranker.answer(Dialog(TURNS, picture=cat_photo)) == ranker.answer(Dialog(TURNS))
