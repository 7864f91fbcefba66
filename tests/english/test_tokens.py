import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viscoref.english.pronouns import PRONOUNS, find_pronouns
from viscoref.english.tokens import tokenise

PIECES = [*PRONOUNS, *"'\u2019\u02bc-.,:_ \n7\u0301", "n't", "'s", "can", "not", "p.m.", "IT", "dog"]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES)).map("".join)


def words_of(text):
    return [text[start:end] for start, end in tokenise(text)]


@pytest.mark.parametrize(
    ("text", "spaced"),
    [
        ("I can't tell, it's dark.", "I ca n't tell , it 's dark ."),
        ("THEY\u2019RE not; WON\u2019T", "THEY \u2019RE not ; WO N\u2019T"),
        ("shouldn't've cannot gonna", "should n't 've can not gon na"),
        ("the dogs' t-shirt at 7:35 p.m. or 5 o'clock", "the dogs ' t-shirt at 7:35 p.m. or 5 o'clock"),
        ("no-it is 1,000.5...really?!", "no - it is 1,000.5 ... really ?!"),
        ('a "cafe\u0301"\u00a0(हिन्दी)🐕', 'a " cafe\u0301 " ( हिन्दी ) 🐕'),
        (" \t", ""),
    ],
)
def test_penn_style(text, spaced):
    assert words_of(text) == words_of(spaced) == spaced.split()


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(TEXTS)
def test_slices_are_ordered_cover_the_text_and_keep_pronouns_apart(text):
    tokens = tokenise(text)
    bounds = [bound for token in tokens for bound in token]
    assert bounds == sorted(bounds)
    assert all(words_of(text))
    assert "".join(words_of(text)) == "".join(text.split())
    assert set(find_pronouns(text)) <= set(tokens)


def test_agreement_with_vispro(shared):
    lines = (shared / "data" / "train.vispro.1.1.jsonlines").read_bytes().splitlines()
    sentences = [sentence for line in lines for sentence in json.loads(line)["sentences"]]
    typed = [" ".join(sentence).replace(" n't", "n't").replace(" '", "'") for sentence in sentences]
    agreed = sum(words_of(text) == sentence for text, sentence in zip(typed, sentences, strict=True))
    assert agreed / len(sentences) > 0.998
