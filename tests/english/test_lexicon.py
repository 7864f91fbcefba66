import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viscoref.english.lexicon import LexiconAnalyser
from viscoref.english.pronouns import PRONOUNS

WORDS = [*PRONOUNS, "a", "all", "group", "of", "red", "and", "dog", "dogs", "'s", "what", "2", "?"]


@pytest.fixture(scope="module")
def analyser():
    return LexiconAnalyser()


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("i see her", "PRP VB PRP"),
        ("is her hair long?", "VBZ PRP$ NN JJ ."),
        ("it\u2019s the man\u2019s", "PRP VBZ DT NN POS"),
        ("no, no people", "UH , DT NNS"),
        ("2 zorbles blicking", "CD NNS VBG"),
        ("a man rides his bike", "DT NN VBZ PRP$ NN"),
    ],
)
def test_tags(analyser, text, tags):
    assert analyser.analyse([text])[0].tags == tags.split()


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("A group of boys near a black and white cat.", ["A group of boys", "a black and white cat"]),
        ("is this a tennis court", ["this", "a tennis court"]),
        ("what color is the woman's hat", ["the woman's", "hat"]),
        ("how many people are in all the boats", ["all the boats"]),
        ("DOES HE HOLD HIS BAT", ["HIS BAT"]),
        ("is it his", []),
        ("", []),
    ],
)
def test_phrases(analyser, text, phrases):
    (analysis,) = analyser.analyse([text])
    tokens = analysis.tokens
    assert [text[tokens[first][0] : tokens[last][1]] for first, last in analysis.phrases] == phrases


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_any_text_keeps_the_contract(analyser, text):
    (analysis,) = analyser.analyse([text])
    words = [text[start:end] for start, end in analysis.tokens]
    assert len(analysis.tags) == len(words)
    assert analyser.phrases_of(words) == analysis.phrases
    bounds = [0, *(bound for first, last in analysis.phrases for bound in (first, last + 1)), len(words)]
    assert bounds == sorted(bounds)
    assert not any(" ".join(words[first : last + 1]) in PRONOUNS for first, last in analysis.phrases)


def test_agreement_with_vispro_candidates(analyser, shared):
    correct = total = 0
    for line in (shared / "data" / "val.vispro.1.1.jsonlines").read_bytes().splitlines():
        dialog, found, offset = json.loads(line), set(), 0
        for sentence in dialog["sentences"]:
            found |= {(offset + first, offset + last) for first, last in analyser.phrases_of(sentence)}
            offset += len(sentence)
        # Candidates are listed only for what precedes a pronoun.
        end = max(pronoun["current_pronoun"][0] for pronoun in dialog["pronoun_info"])
        listed = {tuple(span) for pronoun in dialog["pronoun_info"] for span in pronoun["candidate_NPs"]}
        found, listed = ({span for span in spans if span[1] < end} for spans in (found, listed))
        correct += len(found & listed)
        total += len(found) + len(listed)
    assert 2 * correct / total > 0.75


def test_the_back_end_loads_no_heavy_library():
    program = """
import sys
from viscoref.core.settings import AnalyseSettings
from viscoref.english.backends import fetch_analyser, load_analyser
settings = AnalyseSettings(backend="lexicon", stanza_folder=None)
fetch_analyser(settings)
assert load_analyser(settings).analyse(["a dog"])[0].phrases == [(0, 1)]
assert not {"nltk", "stanza", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
