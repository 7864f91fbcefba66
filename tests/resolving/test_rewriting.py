import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viscoref import Mention, ViscorefError
from viscoref.corpora.marked_chats import marked_chat
from viscoref.dialogs.turns import Turn, visdial_turns
from viscoref.english.naming import droppable
from viscoref.english.pronouns import PRONOUNS, find_pronouns
from viscoref.resolving.rewriter import Link, RewriteOptions, rewrite


def pronouns_of(turn, text):
    return [Mention(turn, start, end, text[start:end]) for start, end in find_pronouns(text)]


def outcome(marked, *texts, role="caption", confidence=1.0, speakers=2, exact=False, **options):
    """Rewrite `texts`, with each of their pronouns resolved to the phrases that `marked` has in braces."""
    phrases = [
        Mention(0, found.start() - 2 * number, found.end() - 2 * number - 2, found[1])
        for number, found in enumerate(re.finditer(r"{(.*?)}", marked))
    ]
    turns = [Turn(role, re.sub("[{}]", "", marked)), *visdial_turns("", texts)[1:]]
    links = [
        Link(pronoun, phrases, confidence, is_exact=exact)
        for turn, text in enumerate(texts, 1)
        for pronoun in pronouns_of(turn, text)
    ]
    new, outcomes = rewrite(turns, links, RewriteOptions(**options), speakers)
    return new[1:], [one.unchanged for one in outcomes]


def rewritten(marked, text):
    return outcome(marked, text)[0][0]


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("{A man} on a bench", "What color is his hat?", "What color is the man's hat?"),
        ("{A man} on a bench", "He's tall. The hat is his", "The man's tall. The hat is the man's"),
        ("{A man} on a bench", "HE IS, and I see him", "THE MAN IS, and I see the man"),
        ("{A man} on a bench", "he\u2019s in his car", "the man\u2019s in the man\u2019s car"),
        ("{A man} on a bench", "he'll go, he'd like to", "the man will go, the man would like to"),
        ("{A man} on a bench", "he'd fallen", "the man had fallen"),
        ("{A girl} waves", "I will call her back now", "I will call the girl back now"),
        ("{A MAN} ON A BENCH", "is he old", "is the man old"),
        ("{Man} on a bench", "is he old", "is the man old"),
        (
            "{Two dogs} play",
            "They're wet, so are their toys",
            "The two dogs are wet, so are the two dogs' toys",
        ),
        ("are there {any children}", "THEY'VE lost their ball", "THE CHILDREN HAVE lost the children's ball"),
        ("I see {a bus}", "its door", "the bus's door"),
        ("I see {a TV}", "is it on", "is the TV on"),
        ("{Anna} waves", "her hat", "Anna's hat"),
        ("{Priya} waves", "is she old", "is Priya old"),
        ("that is {Bill Smith}", "is he old", "is Bill Smith old"),
        ("I see {Anna's dog}", "is it old", "is Anna's dog old"),
        ("I see {my Christmas tree}", "is it lit", "is the Christmas tree lit"),
        ("{the man's} hat", "is he old", "is the man old"),
        ("{a person} skis", "Is he/she in his or her car", "Is the person in the person's car"),
        ("is {this} {a zoo}", "it is", "the zoo is"),
        ("is {there} {anyone}", "it is", "it is"),
        ("a beach", "is it sunny", "is it sunny"),
    ],
)
def test_rewriting(marked, text, expected):
    assert rewritten(marked, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "what is in her hand",
        "in her left hand",
        "her very long hair",
        "her black and white dress",
        "is her watch gold",
        "on her back",
        "in her 30s",
        "in her early twenties",
        "I see her smiling face",
        "her two dogs",
        "what is her last name",
        "are her hiking poles long",
        "I like her tennis shoes and her walking stick",
        'is that her "good" coat',
        "is the dog behind her car",
    ],
)
def test_her_as_an_owner(text):
    assert rewritten("{a woman}", text) == text.replace("her ", "the woman's ")


@pytest.mark.parametrize(
    "text",
    [
        "who is behind her",
        "behind her, a tree",
        "give her a ball",
        "I see her from behind",
        "can you see her clearly",
        "does that make her happy",
        "let her go",
        "I see her holding a cup",
        "I see her holding flowers",
        "the wall behind her is red",
        "the man next to her looks old",
        "who is with her today",
        "can you call her tomorrow",
        "call her right now",
        "I saw her last week",
        "I texted her 3 times",
        "do you watch her riding horseback",
        "is the floor under her tile?",
    ],
)
def test_her_as_an_object(text):
    assert rewritten("{a woman}", text) == re.sub(r"\bher\b", "the woman", text)


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("{Omar} and Lena wave", "are they old", "are Omar and Lena old"),
        ("Omar and {Lena} wave", "are they old", "are Omar and Lena old"),
        ("{Jack and Rose} wave", "are they old", "are Jack and Rose old"),
        ("{A goat, a pig and a hen} eat", "are they fat", "are the goat, the pig and the hen fat"),
        ("A goat, a pig and {a hen} are here", "I see them", "I see the goat, the pig and the hen"),
        ("I bought a kettle and {two mugs}", "are they red", "are the two mugs red"),
        ("I bought {a kettle} and {two mugs}", "are they red", "are the kettle and the two mugs red"),
        ("{Two black and white cats}", "are they old", "are the two black and white cats old"),
        ("{A girl} and a boy wave", "is she old", "is the girl old"),
        ("{Rose} waves", "is she old", "is Rose old"),
        ("{Rose} in a vase", "is it red", "is the rose red"),
        ("{Grandpa} naps", "is he old", "is Grandpa old"),
        ("{Skateboarder} on a rail", "is he old", "is the skateboarder old"),
        ("{McKenna} waves", "is she old", "is McKenna old"),
        ("{Italian flag} on a pole", "is it big", "is the Italian flag big"),
        ("{Lots of ducks} swim", "are they white", "are the ducks white"),
        ("{A herd of cows} graze", "are they brown", "are the cows brown"),
        ("{A herd of cows} graze", "is it big", "is the herd of cows big"),
        ("{how many chairs} are there", "they are old", "the chairs are old"),
        ("{Some sheep} graze", "are they white", "are the sheep white"),
        ("{Pia (my niece}) waves", "is she old", "is Pia old"),
        ('{A mug saying "Boss}" on a desk', "is it full", "is the mug full"),
        ("{A baker kneads dough}", "is she old", "is the baker old"),
        ("ask {a car sales manager}", "is he old", "is the car sales manager old"),
        ("I met {John McCain}", "is he old", "is John McCain old"),
        ("I like {C++}", "is it fast", "is C++ fast"),
        ("I use {eBay}", "is it fast", "is eBay fast"),
        ("I use {AWS}", "is it fast", "is AWS fast"),
        ("I saw {the United States}", "is it big", "is the United States big"),
        (
            "{A girl}",
            "If so, does she? Does she own a car?",
            "If so, does the girl? Does the girl own a car?",
        ),
        ("{A cat}", "is it all black", "is the cat all black"),
        (
            "{Two shops}",
            "their shipping is slow, their needs odd",
            "the two shops' shipping is slow, the two shops' needs odd",
        ),
        ("I see {donuts}", "are they fresh", "are the donuts fresh"),
        ("I see {only one bird}", "is it red", "is the bird red"),
        ("{A cyclist} rides", "is their helmet red", "is the cyclist's helmet red"),
        ("{An actress} bows", "is their hair red", "is the actress's hair red"),
        ("{A man}", "he'd never seen snow", "the man had never seen snow"),
        ("{A man}", "He is tall, isn't he?", "The man is tall, isn't he?"),
        ("{A man}", "why isn't he?", "why isn't the man?"),
        ("{A man}", 'he wears a 5" pin and his 6" tie', 'the man wears a 5" pin and the man\'s 6" tie'),
        (
            "{A man}",
            "the boys' dog is his, that's the dogs' bed",
            "the boys' dog is the man's, that's the dogs' bed",
        ),
    ],
)
def test_the_name_fits_its_place(marked, text, expected):
    assert rewritten(marked, text) == expected


@pytest.mark.parametrize(
    ("marked", "text", "reason"),
    [
        ("{a goat}", "a he-goat", "not_a_pronoun"),
        ("{a desk}", "ask the IT desk", "not_a_pronoun"),
        ("{a desk}", "see https://example.org/it/desk", "not_a_pronoun"),
        ("{a desk}", "[documentation](https://example.org/it)", "not_a_pronoun"),
        ("{a desk}", "open docs/it/readme", "not_a_pronoun"),
        ("{two cats}", "their just sitting", "not_a_pronoun"),
        ("{a girl}", "I will take her back", "ambiguous"),
        ("{a car parts dealer}", "is he old", "no_name"),
        ("{a desk}", "write to it@example.org", "not_a_pronoun"),
        ("{a desk}", "call get_it now", "not_a_pronoun"),
        ("{a cat}", "maybe a she", "not_a_pronoun"),
        ("{a cat}", "the fat\u00adher", "not_a_pronoun"),
        ("{a book}", "I am reading It now", "not_a_pronoun"),
        ("{two cats}", "is their any food", "not_a_pronoun"),
        ("{a shirt}", "the print reads \u201cJust do it\u201d", "quoted"),
        ("{a shirt}", "the print reads 'don't wear it'", "quoted"),
        ("{a list}", "run `next( it )`", "quoted"),
        ("{two cats}", "I like them both", "set_phrase"),
        ("{two cats}", "I like the two of them", "set_phrase"),
        ("{a boy}", "on his own", "set_phrase"),
        ("{a cyclist}", "do they wave", "number_differs"),
        ("{two scissors}", "is it sharp", "number_differs"),
        ("{a man} and the dog race", "they look happy", "no_name"),
        ("{one of the girls} waves", "is she old", "no_name"),
        ("{which girl} waves", "she does", "no_name"),
        ("{a girl}", "someone gives her flowers", "ambiguous"),
        ("{a girl}", "she'd put the hat on", "ambiguous"),
        ("nothing", "is it sunny", "no_antecedent"),
    ],
)
def test_a_pronoun_stays_where_a_name_would_do_harm(marked, text, reason):
    assert outcome(marked, text) == ([text], [reason])


def test_my_and_your_follow_the_speaker():
    texts = ("is it new", "it is old")
    assert outcome("is that {your bike}", *texts, role="question")[0] == [
        "is your bike new",
        "my bike is old",
    ]
    assert outcome("{our bike}", *texts, role="question")[0] == ["is our bike new", "it is old"]
    assert outcome("{my bike}", *texts, role="question", speakers=3)[0] == list(texts)


def test_options_limit_the_rewriting():
    texts = ("Is he in his car? Is he old?", "He is")
    assert outcome("{a man}", *texts, confidence=0.4, min_confidence=0.5) == (
        list(texts),
        ["low_confidence"] * 4,
    )
    assert outcome("{a man}", *texts, last_turn_only=True) == (
        [texts[0], "The man is"],
        [*["not_wanted"] * 3, None],
    )
    assert outcome("{a man}", *texts, once_a_sentence=True) == (
        ["Is the man in his car? Is the man old?", "The man is"],
        [None, "not_wanted", None, None],
    )
    with pytest.raises(ViscorefError, match="from 0 to 1"):
        RewriteOptions(min_confidence=80)


def test_a_pronoun_inside_an_antecedent_is_replaced_too():
    turns = visdial_turns("A man", ["I see his hat", "Is it red?"])
    [his], [it] = pronouns_of(1, turns[1].text), pronouns_of(2, turns[2].text)
    links = [Link(his, [Mention(0, 0, 5, "A man")], 1), Link(it, [Mention(1, 6, 13, "his hat")], 1)]
    assert rewrite(turns, links, RewriteOptions())[0][1:] == ["I see the man's hat", "Is the man's hat red?"]
    assert rewrite(turns, links, RewriteOptions(last_turn_only=True))[0][1:] == [
        "I see his hat",
        "Is the man's hat red?",
    ]


PIECES = [*PRONOUNS, "He", "IT", "'s", "\u2019re", "'d", "hat", "red", "é", "🐕", "\t", *"   ,.?'-\"()"]
PIECES += [" and ", " a ", "Jack", " dogs ", " of ", "\n"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=15).map("".join)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@SEEDED
@given(TEXTS)
def test_pronouns_without_antecedents_change_nothing(text):
    assert rewritten("nothing", text) == text


@SEEDED
@given(TEXTS)
def test_a_pronoun_goes_unless_a_reason_is_given_and_the_other_text_stays(text):
    [result], reasons = outcome("{a zebra}", text)
    replaced = [span for span, reason in zip(find_pronouns(text), reasons, strict=True) if not reason]
    edges = [0, *(edge for span in replaced for edge in span), len(text)]
    first, *between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    kept = [re.escape(re.sub(r"(?i)^['\u2019](re|ve|ll|d)\b", "", part)) for part in between]
    assert re.fullmatch("(?i:the zebra).*".join([re.escape(first), *kept]), result, re.DOTALL)
    assert len(find_pronouns(result)) == len(reasons) - len(replaced)


@SEEDED
@given(TEXTS.filter(str.strip), st.sampled_from(["it", "he", "they"]), st.data())
def test_any_slice_can_be_an_antecedent(text, pronoun, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    link = Link(Mention(1, 3, 3 + len(pronoun), pronoun), [Mention(0, start, end, text[start:end])], 1)
    (first, second), _ = rewrite(visdial_turns(text, [f"is {pronoun} red"]), [link], RewriteOptions())
    assert first == text
    assert second.startswith("is ") and second.endswith(" red")


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("I saw {Dr. Okafor} today", "What did she say?", "What did Dr. Okafor say?"),
        ("{Vue.js} is small", "Is it fast?", "Is Vue.js fast?"),
        ("Drop {retry_count} first", "Is it used?", "Is retry_count used?"),
        ("What is {measles}?", "Can it be cured?", "Can measles be cured?"),
        ("{Inflation} is high", "Why is it high?", "Why is inflation high?"),
        ("I read {The Hobbit}", "Who wrote it?", "Who wrote The Hobbit?"),
        ("I like {heat pumps}", "Are they loud?", "Are heat pumps loud?"),
        ("I bought {apples}", "Are they ripe?", "Are the apples ripe?"),
        ("I have {two cats}", "Are they old?", "Are the two cats old?"),
        ("Call {a plumber and an electrician}", "Pay them", "Pay the plumber and the electrician"),
        ("Ring {a plumber}", "Did they call?", "Did the plumber call?"),
        ("Ring {a plumber}", "Are they late?", "Are they late?"),
        ("I take {the pan}", "It is hard to clean", "The pan is hard to clean"),
        ("I want {this}", "Is it new?", "Is it new?"),
        ("Play {Stand by Me}", "Who wrote it?", "Who wrote Stand by Me?"),
        ("Ask {Ida and Per}", "Is he in?", "Is he in?"),
        ("Call GPH ({Green Park) Hotel}", "Is it open?", "Is it open?"),
    ],
)
def test_the_pointers_words_go_in_as_they_were_written(marked, text, expected):
    assert outcome(marked, text, role="question", exact=True)[0] == [expected]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[{Three} {unread} emails|1]\nUser: Read [them|1]", "Read the emails"),
        ("Take [a {really nice} cake|1]\nUser: Is [it|1] big?", "Is the cake big?"),
        ("[{My neighbour} Tom Reyes|1] rang\nUser: Is [he|1] in?", "Is Tom Reyes in?"),
        ("Ask [the vet, {Ida Berg}|1]\nUser: Is [she|1] in?", "Is the vet in?"),
    ],
)
def test_a_name_does_without_the_words_that_the_pointer_finds_spare(marked, expected):
    chat = marked_chat("", f"User: {marked}")
    [label] = chat.labels
    pronoun, phrase = (Mention(*one, one.text_in(chat.turns)) for one in (label.pronoun, *label.names))
    link = Link(pronoun, [phrase], 1, is_exact=True, spare=label.spare)
    assert rewrite(chat.turns, [link], RewriteOptions())[0][-1] == expected


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("a part TIME job", "a part time job"),
        ("a PART TIME job", "a job"),
        ("FOUR dams ON the Klamath", "dams on the klamath"),
        ("an OLD experiment WITH DOLLS", "an experiment"),
        ("MY NEIGHBOUR Tom", "tom"),
    ],
)
def test_spare_words_leave_no_gap_within_a_name(phrase, expected):
    words = phrase.split()
    dropped = droppable(words, [one.isupper() for one in words])
    assert [one.lower() for one, gone in zip(words, dropped, strict=True) if not gone] == expected.split()


def test_a_bare_noun_of_a_caption_is_a_particular_thing():
    assert outcome("{Man} on a horse", "Is he old?", exact=True)[0] == ["Is the man old?"]


@pytest.mark.parametrize("title", ['"The Hobbit"', "\u201cDune\u201d", "'Emma'", "**Dune**"])
def test_a_marked_title_gets_no_article(title):
    assert outcome(f"A copy of {{{title}}}", "Is it long?", exact=True)[0] == [f"Is {title} long?"]


def test_an_opening_about_the_speaker_is_no_scene():
    assert outcome("I have {diabetes}", "Can it be cured?", exact=True)[0] == ["Can diabetes be cured?"]


def test_a_pronoun_that_stays_still_has_its_name():
    link = Link(Mention(1, 3, 5, "he"), [Mention(0, 0, 5, "A man")], 0.3)
    texts, outcomes = rewrite(visdial_turns("A man", ["Is he old?"]), [link], RewriteOptions(0.5))
    assert (texts[1], outcomes) == ("Is he old?", [("the man", "low_confidence")])
