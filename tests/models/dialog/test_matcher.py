"""The word matcher, on dialogs whose answer only the picture knows."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from viscoref.core.errors import InputError
from viscoref.corpora.coco import CLASS_SLOTS
from viscoref.corpora.records import Dialog, Round, string_id
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.matcher_inputs import FIRST_WORD
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.ranking import score_options
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.training.matcher_fitting import MatcherData, fit_picture_part, fit_text_part

COLOURS = ["red", "blue", "green", "white"]
ANSWERS = [*COLOURS, "yes", "no"]
CAPTION, QUESTIONS = "a bus", ["is it big", "what color is it"]
OPTIONS = list(map(string_id, ANSWERS))
STRINGS = FreshStrings({string_id(one): one for one in (CAPTION, *QUESTIONS, *ANSWERS)}, LexiconAnalyser())
WIDTH = 8


def example(number):
    """The embeddings have the colour's own direction, and noise."""
    colour, rng = number % len(COLOURS), np.random.default_rng(number)
    embeddings = (np.eye(WIDTH)[colour] + 0.1 * rng.normal(size=(3, WIDTH))).astype(np.float16)
    regions = Regions(
        [], None, None, None, np.full((2, CLASS_SLOTS), 1 / CLASS_SLOTS), None, None, embeddings
    )
    rounds = [Round(QUESTIONS[0], "yes", OPTIONS, 4), Round(QUESTIONS[1], COLOURS[colour], OPTIONS, colour)]
    return Dialog(str(number), CAPTION, rounds), regions


@pytest.fixture(scope="module")
def matcher():
    examples = list(map(example, range(256)))
    data = MatcherData.of(
        [one for one, _ in examples], STRINGS, {one.picture: seen for one, seen in examples}
    )
    torch.manual_seed(0)
    matcher = WordMatcher(data.common_words(), WIDTH)
    vectors = torch.zeros(FIRST_WORD + len(matcher.words), WIDTH)
    vectors[[matcher.numbers[one] for one in COLOURS]] = torch.eye(WIDTH)[: len(COLOURS)]
    fit_text_part(matcher, data, 5)
    matcher.picture.calibrate(vectors, data.pictures.embeddings)
    fit_picture_part(matcher, data, 5)
    return matcher


def scores(matcher, dialog, regions, number=1, options=OPTIONS):
    return np.array(
        matcher.score_options(STRINGS, dialog, regions and Picture.of(regions), {number: options})
    )


@pytest.mark.parametrize("number", range(1000, 1004))
def test_it_reads_the_colour_from_a_new_picture(matcher, number):
    assert scores(matcher, *example(number)).sum(0).argmax() == number % len(COLOURS)


def test_without_a_picture_it_answers_from_the_text(matcher):
    dialog, _ = example(0)
    from_text, from_picture = scores(matcher, dialog, None, number=0)
    assert ANSWERS[from_text.argmax()] == "yes" and not from_picture.any()


def test_a_score_depends_on_no_other_option_and_no_later_turn(matcher):
    dialog, regions = example(0)
    expected = scores(matcher, dialog, regions, number=0)
    changed = replace(dialog, rounds=[Round(QUESTIONS[0], "no"), Round(QUESTIONS[0], "blue")])
    np.testing.assert_allclose(scores(matcher, changed, regions, 0, OPTIONS[3:]), expected[:, 3:], atol=1e-3)


def test_it_is_saved_whole_and_damage_is_named(matcher, tmp_path):
    matcher.save(tmp_path)
    np.testing.assert_array_equal(
        scores(WordMatcher.saved(tmp_path), *example(1)), scores(matcher, *example(1))
    )
    (tmp_path / "weights.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match="missing or damaged"):
        WordMatcher.saved(tmp_path)


def ranker_scores(matcher, build, shortlist, options=OPTIONS):
    """The scores, and the options that the transformer was given."""
    model, read = build(matcher_epochs=1, shortlist=shortlist), []
    model.matcher, score = matcher, model.score_options
    model.score_options = lambda *inputs: read.extend(inputs[-1][1]) or score(*inputs)
    return score_options(model, model.subword_cache(STRINGS), example(0)[0], None, {1: options})[1], read


def test_the_transformer_reads_only_the_shortlist_whose_scores_stay_the_same(matcher, build):
    (every, _), (found, read) = (ranker_scores(matcher, build, size) for size in (None, len(COLOURS)))
    assert read == list(map(string_id, COLOURS))
    assert found[: len(COLOURS)] == pytest.approx(every[: len(COLOURS)], abs=1e-4)
    from_text = scores(matcher, example(0)[0], None)[0]
    assert found[-1] - found[-2] == pytest.approx(from_text[-1] - from_text[-2], abs=1e-4)


def test_the_shortlist_depends_on_no_order_and_may_be_longer_than_the_options(matcher, build):
    found, _ = ranker_scores(matcher, build, 2)
    assert ranker_scores(matcher, build, 2, OPTIONS[::-1])[0] == pytest.approx(found[::-1], abs=1e-4)
    assert ranker_scores(matcher, build, 50) == ranker_scores(matcher, build, None)
