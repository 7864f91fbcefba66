import pytest

from tests.models.coref.resolving import made_up
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.baselines.nearest import nearest_phrase


@pytest.mark.parametrize(
    ("pronoun", "phrase"), [("he", (0, 1)), ("her", (3, 4)), ("they", (6, 7)), ("It", (9, 10))]
)
def test_a_pronoun_passes_over_the_phrases_that_disagree(pronoun, phrase):
    dialog, analyser = (
        made_up("k", "a boy and a woman with two dogs near a bus", f"{pronoun} ?"),
        LexiconAnalyser(),
    )
    assert nearest_phrase(dialog, "caption", analyser, agreeing=True).predicted_clusters == [
        [phrase, (11, 11)]
    ]
    assert nearest_phrase(dialog, "caption", analyser).predicted_clusters == [[(9, 10), (11, 11)]]
    assert nearest_phrase(dialog, "pool", analyser, agreeing=True).predicted_clusters == []
