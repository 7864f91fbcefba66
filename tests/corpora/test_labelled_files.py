"""CoNLL-U, GAP's tables and long documents, as users bring them."""

import csv
import json

import pytest

from tests.cli.running import run_command
from viscoref.core.errors import InputError
from viscoref.core.rejects import Rejection
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.chats import read_chats
from viscoref.corpora.labelled import read_clusters, read_coref_dialogs
from viscoref.corpora.parts import joined, parts_of
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.vispro import MAX_WORDS


def token(number, word, entity=""):
    return "\t".join([number, word, *"_" * 7, f"Entity={entity}" if entity else "_"])


CONLLU = "\n".join(
    [
        *("# newdoc id = van", "# speaker = Ann Lee", token("1", "My", "(e1-object-2-(e2-person-1-)")),
        *(token("2", "van", "e1)"), token("3", "stalled"), "", "# speaker = Bo", token("1-2", "It's")),
        *(
            token("1", "It", "(e1-object-1-)"),
            token("2", "'s"),
            token("2.1", "very"),
            token("3", "old"),
            "",
            "",
        ),
    ]
)
GAP = [
    [
        "ID",
        "Text",
        "Pronoun",
        "Pronoun-offset",
        "A",
        "A-offset",
        "A-coref",
        "B",
        "B-offset",
        "B-coref",
        "URL",
    ],
    [
        "a",
        '"Eva" met Ines Roca. Roca said she lost it.',
        "she",
        "31",
        "Eva",
        "1",
        "FALSE",
        "Roca",
        "21",
        "TRUE",
        "",
    ],
]
GAP_TEXT = "".join("\t".join(row) + "\n" for row in GAP)


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), (" \n", "utf-8-sig")])
def test_conllu_has_words_speakers_and_clusters(tmp_path, newline, encoding):
    (tmp_path / "a.conllu").write_bytes(CONLLU.replace("\n", newline).encode(encoding))
    [chat] = read_chats(tmp_path / "a.conllu")
    assert (chat.key, chat.speakers[1:]) == ("van", ["ann lee", "bo"])
    assert chat.sentences[1:] == [["My", "van", "stalled"], ["It", "'s", "old"]]
    assert chat.clusters == [[(0, 0)], [(0, 1), (3, 3)]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Entity=e1)", "_", "a mention of e1 never ends"),
        ("(e1-object-2-", "", "line 4 ends a mention of e1 that never began"),
        ("3\tstalled\t", "3 stalled ", "line 5 is no token"),
    ],
)
def test_a_broken_conllu_document_costs_only_itself(tmp_path, old, new, cause):
    (tmp_path / "a.conllu").write_text(CONLLU.replace(old, new) + CONLLU.replace("= van", "= bus"))
    broken, whole = read_chats(tmp_path / "a.conllu")
    assert cause in broken.reason and whole.key == "bus"


def test_gap_labels_one_pronoun_whether_or_not_a_spreadsheet_saved_it(tmp_path):
    (tmp_path / "plain").write_text(GAP_TEXT)
    with (tmp_path / "quoted").open("w", newline="") as stream:
        csv.writer(stream, delimiter="\t").writerows(GAP)
    [chat] = read_chats(tmp_path / "plain")
    assert read_chats(tmp_path / "quoted") == [chat]
    [pronoun] = chat.pronouns
    assert chat.words[pronoun.word] == "she"
    assert [chat.words[first : last + 1] for first, last in pronoun.antecedents] == [
        ["Ines", "Roca"],
        ["Roca"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\t31", "\t30", "line 2: Pronoun-offset is '30'"),
        ("TRUE", "?", "B-coref is"),
        ("\tB\t", "\t", "column B"),
    ],
)
def test_a_bad_table_of_gap_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "a.tsv").write_text(GAP_TEXT.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_clusters(tmp_path / "a.tsv", predicted=False)


def test_a_table_with_no_rows_is_refused(tmp_path):
    (tmp_path / "a.tsv").write_text(GAP_TEXT.partition("\n")[0])
    with pytest.raises(InputError, match="has no documents"):
        read_chats(tmp_path / "a.tsv")


def test_the_data_folder_knows_them_by_name_and_content(tmp_path):
    files = {
        "gap-development.tsv": GAP_TEXT,
        "val.tsv": GAP_TEXT,
        "test.conllu": CONLLU,
        "gum.conllu": CONLLU,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (catalog := Catalog()).add_folder(tmp_path)
    assert {name: one.split for name, one in catalog.files.items()} == {
        "gap-development": "train",
        "val": "val",
        "test": "test",
    }
    assert "gum.conllu holds labelled chats" in catalog.warnings()[0]


def test_the_right_clusters_of_a_long_documents_parts_join_into_its_own(tmp_path):
    sentences = [["The", "cup", "fell", "and", "it", "broke", "."]] * 700
    cluster = [span for at in range(0, 4900, 7) for span in ((at, at + 1), (at + 4, at + 4))]
    (tmp_path / "file").write_text(json.dumps({"sentences": sentences, "clusters": [cluster]}))
    [chat] = read_chats(tmp_path / "file")
    parts = parts_of(chat)
    assert [len(one.words) for one in parts] == [MAX_WORDS, MAX_WORDS, 1700]
    for part in parts:
        for pronoun in part.pronouns:
            first, last = pronoun.antecedents[-1]
            assert (part.words[first : last + 1], part.words[pronoun.word]) == (["The", "cup"], "it")
    found = [
        CorefPrediction(
            doc_key=part.key,
            predicted_clusters=part.clusters,
            pronoun_types=[(one.word, one.type) for one in part.pronouns],
        )
        for part in parts
    ]
    whole = joined(chat, found)
    assert whole.predicted_clusters == [cluster]
    assert whole.pronoun_types == [(one.word, one.type) for one in chat.pronouns]


def test_a_gold_file_without_mentions_gets_a_warning(tmp_path, capsys):
    (tmp_path / "file").write_text('{"sentences": [["Hi"]], "clusters": []}')
    read_clusters(tmp_path / "file", predicted=False)
    assert "marks no mention" in " ".join(capsys.readouterr().err.split())


def test_labelled_files_as_other_tools_write_them(shared, capsys):
    folder = shared / "checks" / "inputs" / "labelled"
    for case in map(json.loads, (folder / "right.jsonl").read_text().splitlines()):
        path, kind, right = folder / case["file"], case["kind"], case["right"]
        records = read_chats(path)
        if kind == "document-over-2000-tokens":
            dialogs, _ = read_coref_dialogs(path, labelled=False)
            assert len(dialogs) == int(right.split()[0])
            assert sum(len(parts_of(one)) for one in records) > len(records)
        elif kind == "conll-u":
            assert records[0].sentences[1:] == right["sentences"]
            assert json.loads(json.dumps(records[0].clusters)) == right["clusters"]
            done = run_command(capsys, "score", "clusters", path, folder / "kettle.conll", "--json")
            assert done.json["conll_f1"] == right["conll_f1"]
        elif kind == "gold-without-mentions":
            done = run_command(capsys, "score", "clusters", path, folder / "kettle.conll")
            assert "marks no mention" in " ".join(done.err.split())
        elif kind == "speaker-with-a-space":
            assert len(set(records[0].speakers[1:])) == right["distinct_speakers"]
        else:
            assert isinstance(records[0], Rejection) and "word pieces" in records[0].reason
