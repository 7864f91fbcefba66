import gzip
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scorch.conll import parse_file

from tests.corpora.chat_samples import CONLL, chat
from tests.corpora.samples import save_lines
from viscoref.core.errors import InputError
from viscoref.core.rejects import Rejection
from viscoref.corpora.chats import read_chats
from viscoref.corpora.conll import conll_text
from viscoref.corpora.documents import disjoint_clusters
from viscoref.corpora.labelled import read_clusters, read_coref_dialogs
from viscoref.corpora.records import Pronoun, PronounType


@pytest.fixture
def clean(tmp_path):
    [dialog] = read_chats(save_lines(tmp_path / "clean", [chat()]))
    return dialog


def test_a_pronouns_labels_follow_from_the_clusters(tmp_path):
    marks_it = {"sentences": [["A", "cup", ";", "take", "it"]], "clusters": [[[0, 1], [4, 4]]]}
    dialog, _ = read_chats(save_lines(tmp_path / "file", [chat(), marks_it]))
    assert dialog.words[7] == "her" and dialog.sentences[0] == []
    assert dialog.pronouns == [
        Pronoun(7, PronounType.LISTED, [(1, 2)], [(1, 2)], False),
        Pronoun(10, PronounType.NON_REFERENTIAL, [(1, 2)], [], False),
        Pronoun(14, PronounType.LISTED, [(1, 2)], [(1, 2)], False),
    ]


@pytest.mark.parametrize(
    ("clusters", "known"),
    [([[[0, 0], [4, 4]], [[8, 8]]], [4, 8]), ([[[2, 2], [6, 6]]], [6]), ([], [])],
    ids=["only people", "only one chain", "nothing"],
)
def test_in_a_file_that_marks_only_some_chains_the_other_pronouns_are_unknown(tmp_path, clusters, known):
    words = ["Ann", "made", "tea", "and", "she", "gave", "it", "to", "him"]
    [dialog] = read_chats(save_lines(tmp_path / "file", [{"sentences": [words], "clusters": clusters}]))
    assert [one.word for one in dialog.pronouns] == known


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_speakers_name_may_have_a_space(tmp_path, separator):
    text = re.sub(r"(?m)^c1.*", lambda line: separator.join(line[0].split()), CONLL)
    (tmp_path / "file").write_text(text.replace("user", "Guest 1").replace("system", "Guest 2"))
    assert read_chats(tmp_path / "file")[0].speakers[1:] == ["guest 1", "guest 2", "guest 1"]


@pytest.mark.parametrize(
    "saved",
    [
        CONLL.encode(),
        CONLL.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(CONLL.encode("utf-8-sig")),
        re.sub(r"(?m)^c1.*", lambda line: "\t".join(line[0].split()) + "\t", CONLL).encode(),
        CONLL.replace("(7|(3)", "(7(3)").replace("* -\n", "* _\n").encode(),
        f"# a comment\n\n{CONLL}".replace("; part 000", ";").replace("\n\n#end", "\n#end").encode(),
    ],
    ids=["plain", "windows", "gzipped", "tabs", "other marks", "other titles"],
)
def test_conll_reads_as_json_lines_do(tmp_path, clean, saved):
    (tmp_path / "file").write_bytes(saved)
    assert list(read_chats(tmp_path / "file")) == [clean]


def test_keys_and_speakers_may_be_left_out_or_written_otherwise(tmp_path, clean):
    bare = {key: chat()[key] for key in ("sentences", "clusters")}
    records = [bare | {"speakers": ["User", "system", " user"]}, bare | {"id": 7}]
    first, second = read_chats(save_lines(tmp_path / "file", records), unnamed="file:")
    assert first == replace(clean, key="file:1")
    assert (second.key, second.speakers[1:]) == ("7", ["user", "assistant", "user"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("* 7)", "* -", "the mention that begins on line 3 never ends"),
        ("(7|(3)", "(3)", "line 4 ends a mention of cluster 7 that never began"),
        ("#end document\n", "c1 0 0 short -\n#end document\n", "a line has only 5 columns"),
        ("* 7)", "* B-PER", "line 4 ends in 'B-PER'"),
        ("#end document\n", "", 'no "#end document"'),
        ("#end document\n", "#end document\nc1 0 0 more -\n", "line 23 comes after"),
    ],
)
def test_a_broken_conll_document_costs_only_itself(tmp_path, old, new, cause):
    (tmp_path / "file").write_text(CONLL.replace(old, new) + CONLL.replace("part 000", "part 002"))
    broken, whole = read_chats(tmp_path / "file")
    assert broken.place == "line 1" and cause in broken.reason
    assert whole.key == "c1_2"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"clusters": None}, "it has no clusters"),
        ({"clusters": [[[16, 17]]]}, "no inclusive span of 17 tokens"),
        ({"speakers": ["user"]}, "3 sentences have 1 entries"),
        ({"sentences": ["Call my mom"]}, "sentences.0: Input should be a valid list"),
        ({"sentences": None}, "no words"),
        ({"sentences": [["word"] * 50_001] * 2, "speakers": None}, "100,002 tokens"),
        ({"subtoken_map": [0, 1, 1]}, "word pieces"),
        ({"doc_key": "c1"}, "c1 occurs twice"),
    ],
)
def test_a_bad_chat_is_rejected_with_its_cause(tmp_path, changes, cause):
    _, bad = read_chats(save_lines(tmp_path / "file", [chat(), chat("c2") | changes]))
    assert isinstance(bad, Rejection) and bad.place == "line 2" and cause in bad.reason


def test_conll_without_its_first_line_is_not_taken_for_json(tmp_path):
    (tmp_path / "a.conll").write_text(CONLL.partition("\n")[2])
    with pytest.raises(InputError, match="line 1 is in no document"):
        read_coref_dialogs(tmp_path / "a.conll", labelled=False)


def nest_or_are_apart(clusters):
    spans = [span for cluster in clusters for span in cluster]
    return not any(a < c <= b < d for a, b in spans for c, d in spans)


SPANS = st.tuples(st.integers(0, 7), st.integers(0, 7)).map(lambda ends: (min(ends), max(ends)))
CLUSTERS = st.lists(st.lists(SPANS, max_size=3), max_size=3).map(disjoint_clusters).filter(nest_or_are_apart)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(CLUSTERS)
def test_what_is_written_reads_back_here_and_in_scorch(tmp_path_factory, clusters):
    path, words = tmp_path_factory.getbasetemp() / "written", ["#", "New York", "", "(1)", *"abcd"]
    path.write_text(conll_text(("#a b", 3), [[], words], ["caption", "Ann Lee"], clusters))
    [document] = read_clusters(path, predicted=True)
    assert (document.title, document.length) == (("#a b", 3), 8)
    assert sorted(map(sorted, document.clusters)) == sorted(clusters)
    [(_, theirs)] = parse_file(path.read_text().splitlines())
    found = (sorted((int(first), int(last)) for _, first, last in one) for one in theirs.values())
    assert sorted(found) == sorted(clusters)
