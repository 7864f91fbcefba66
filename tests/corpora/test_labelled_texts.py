from collections import Counter

import pytest

from viscoref.chats import FOLDER
from viscoref.corpora.detokenising import from_clusters
from viscoref.corpora.gap import read_gap
from viscoref.corpora.marked_chats import marked_chat
from viscoref.corpora.open_corpora import read_corpus
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.rewrites import from_rewrites
from viscoref.dialogs.turns import Turn
from viscoref.pipelines.training.text_mixture import TextMixture


def read(text):
    def words(places):
        return [one.text_in(text.turns) for one in places]

    return [
        (*words([one.pronoun]), one.type, words(one.antecedents), words(one.names)) for one in text.labels
    ]


def test_the_markup_gives_text_chains_and_the_best_name():
    chat = marked_chat(
        "a",
        "User: I met [a vet|1], [Dr. Oyelaran|1*].\nAssistant: Ask:\n  1. [[her|1] fee|2]\n"
        "User: Got [it|0]. Is [it|2] high? Why is [that|e]?",
    )
    assert [(turn.role, turn.text) for turn in chat.turns[1:2]] == [("answer", "Ask:\n1. her fee")]
    assert read(chat) == [
        ("her", 0, ["a vet", "Dr. Oyelaran"], ["Dr. Oyelaran"]),
        ("it", 2, [], []),
        ("it", 0, ["her fee"], ["her fee"]),
        ("that", 1, [], []),
    ]


def test_the_written_chats_are_many_distinct_and_wholly_read():
    train, val = read_corpus("chats", FOLDER)
    chats = [*train, *val]
    assert len({name for one in chats for name in one.identities}) == len(chats) >= 1500
    assert not [one.key for one in chats if any(set("[]{}") & set(turn.text) for turn in one.turns)]


def test_a_rewrite_labels_the_pronouns_that_it_replaced_and_no_others():
    turns = [Turn("question", "Who is Ada Byron?"), Turn("answer", "Byron built a mill.")]
    turns.append(Turn("question", "Is it true her firm sold it?"))
    text = from_rewrites("a", turns, {2: "Is it true Ada Byron's firm sold the mill?"})
    assert read(text) == [
        ("her", 0, ["Ada Byron", "Byron"], ["Ada Byron"]),
        ("it", 0, ["a mill"], ["a mill"]),
    ]


@pytest.mark.parametrize(("marks_everything", "of_it"), [(True, [("it", 2, [], [])]), (False, [])])
def test_an_unmarked_pronoun_is_unknown_unless_everything_is_marked(marks_everything, of_it):
    words = ["The", "cook", ",", "who", "left", ",", "said", "he", "did", "n't", "like", "it", "."]
    dialog = CorefDialog("a", "chat", "", [words], [""], None, None, None, [[(0, 4), (7, 7)]])
    text = from_clusters(dialog, marks_everything)
    assert text.turns[0].text == "The cook, who left, said he didn't like it."
    assert read(text) == [("he", 0, ["The cook"], []), *of_it]


def test_gap_labels_every_earlier_form_of_the_right_name(tmp_path):
    passage = 'Ines Roca met "Eva Lund". Roca said she was late.'
    header = "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref\n"
    (tmp_path / "gap.tsv").write_text(
        f"{header}a\t{passage}\tshe\t36\tEva Lund\t15\tFALSE\tInes Roca\t0\tTRUE\n"
    )
    assert list(map(read, read_gap(tmp_path / "gap.tsv"))) == [[("she", 0, ["Ines Roca", "Roca"], [])]]


def test_the_mixture_keeps_its_shares_and_its_labels():
    short, long = (
        marked_chat("short", "User: [A cat|1]\nUser: Is [it|1] old?"),
        "User: [A dog|1] barks. Is [it|1] old?",
    )
    corpora = {"chats": [short], "gum": [marked_chat("long", "\n".join([long] * 200))]}
    mixture = TextMixture(corpora, {"chats": 3, "gum": 1, "gap": 5}, seed=0)
    drawn = list(map(mixture.at, range(200)))
    assert Counter(one.key for one in drawn) == {"short": 150, "long": 50}
    assert max(len(one.turns) for one in drawn) < 30
    for text in drawn:
        assert {label.pronoun.text_in(text.turns) for label in text.labels} == {"it"}
        assert max(text.labels[-1].antecedents).text_in(text.turns).lower() in ("a cat", "a dog")


@pytest.mark.parametrize(("name", "texts"), [("gum", 84), ("winobias", 3168), ("gecor", 616)])
def test_the_real_corpora_are_read_without_their_test_splits(shared, name, texts):
    train, _ = read_corpus(name, shared / "corpora" / name)
    assert len(train) == texts
    assert any(one.labels for one in train)
