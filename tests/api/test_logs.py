import base64
import csv
import gzip
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workspaces import folder_workspace, run_stages
from viscoref import Dialog, ViscorefError, read_dialog
from viscoref.api.logs import log_entries, write_rewritten_log
from viscoref.corpora.own_dialogs import open_dialogs
from viscoref.corpora.tables import DIALOGS
from viscoref.dialogs.dialog import turns_of

SHARED_LOGS = Path(__file__).parents[3] / "shared" / "checks" / "inputs" / "logs"
CHATS = {
    "007": [
        ("user", "Whose café is it?"),
        ("assistant", 'A baker\'s.\nShe says "hi", often.'),
        ("user", "Is she in?"),
    ],
    "b": [("user", "I have a van."), ("user", "Is it big? It looks it"), ("assistant", "It is")],
}
EXPECTED = [
    (key, [("question" if role == "user" else "answer", text) for role, text in chat], picture)
    for (key, chat), picture in zip(CHATS.items(), ["shop.png", None], strict=True)
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def own(chats):
    labels = {"user": "Q", "assistant": "A"}
    return [
        {"id": key, "turns": [f"{labels[role]}: {text}" for role, text in chat], "lang": "en"}
        | ({"picture": "shop.png"} if key == "007" else {})
        for key, chat in chats.items()
    ]


def messages(chats):
    records = []
    for key, ((role, first), *rest) in chats.items():
        parts = [{"type": "text", "text": first}]
        parts += [{"type": "image_url", "image_url": {"url": "shop.png"}}] * (key == "007")
        turns = [
            {"role": "system", "content": "Keep it short."},
            {"role": role, "content": parts},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "it is 20 degrees"},
            *({"role": role, "content": f" {text}\n"} for role, text in rest),
        ]
        records.append({"id": key, "messages": turns})
    return records


def llava(chats):
    names = {"user": "human", "assistant": "gpt"}
    records = [
        {
            "id": key,
            "image": None,
            "conversations": [{"from": names[role], "value": text} for role, text in chat],
        }
        for key, chat in chats.items()
    ]
    records[0]["image"] = "shop.png"
    records[0]["conversations"][0]["value"] = "<image>\n" + records[0]["conversations"][0]["value"]
    return records


def rows(chats):
    """Sorted by time, so that the conversations are mixed."""
    return [
        {"id": 2 * turn + len(key), "Conversation ID": key, "Role": chat[turn][0], "Text": chat[turn][1]}
        | {"image": "shop.png" if (key, turn) == ("007", 0) else None}
        for turn in range(3)
        for key, chat in chats.items()
    ]


def table(chats, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows(chats)[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows(chats))
    return text.getvalue().encode(encoding)


def parquet(records):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), stream)
    return stream.getvalue()


def as_lines(content):
    return [json.loads(line) for line in content.splitlines()]


def as_table(content):
    return pq.read_table(io.BytesIO(content))


# How to write each format, and what a rewritten copy must have in common with a log written that way.
FORMATS = {
    "own.jsonl": (lambda chats: lines(own(chats)), as_lines),
    "messages.jsonl": (lambda chats: lines(messages(chats)), as_lines),
    "llava.json": (lambda chats: json.dumps(llava(chats), indent=1).encode(), json.loads),
    "one-line.json": (lambda chats: json.dumps(messages(chats)).encode(), json.loads),
    "export.csv": (table, bytes),
    "excel.csv": (lambda chats: table(chats, ";", "utf-8-sig"), bytes),
    "export.tsv": (lambda chats: table(chats, "\t"), bytes),
    "turns.parquet": (lambda chats: parquet(rows(chats)), as_table),
    "dialogs.parquet": (lambda chats: parquet(llava(chats)), as_table),
}


def read(path, content=None, pictures=True):
    if content is not None:
        path.write_bytes(content)
    return [
        (
            entry.id,
            [(turn.role, turn.text) for turn in turns_of(found)],
            getattr(found.picture, "name", found.picture),
        )
        if isinstance(found := entry.dialog, Dialog)
        else (entry.id, entry.failed(found).error)
        for entry in log_entries(path, 0, pictures)
    ]


def copied(path, new_turns):
    results = path.with_name("results.jsonl")
    results.write_bytes(lines({"rewritten": turns} if turns else {"error": "bad"} for turns in new_turns))
    write_rewritten_log(path, results, path.with_name("copy"))
    return path.with_name("copy").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_dialogs(tmp_path, name):
    assert read(tmp_path / name, FORMATS[name][0](CHATS)) == EXPECTED


@pytest.mark.parametrize("name", ["messages.jsonl", "llava.json", "export.tsv"])
@pytest.mark.parametrize("save", [gzip.compress, lambda content: content.decode().encode("utf-16")])
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, name, save):
    assert read(tmp_path / "log.txt", save(b"\r\n" + FORMATS[name][0](CHATS) + b"  \n")) == EXPECTED


@pytest.mark.skipif(not SHARED_LOGS.is_dir(), reason="needs the sample logs")
def test_the_sample_logs_agree():
    first, *others = map(read, SHARED_LOGS.iterdir())
    assert [len(entry) for entry in first] == [3, 3, 3] and others == [first] * 3


@pytest.mark.parametrize("name", FORMATS)
def test_a_copy_differs_in_its_turns_alone(tmp_path, name):
    write, parse = FORMATS[name]
    new = {
        key: [(role, text.replace(" it", " the van")) for role, text in chat] for key, chat in CHATS.items()
    }
    (tmp_path / name).write_bytes(write(CHATS))
    assert parse(copied(tmp_path / name, [[text for _, text in chat] for chat in new.values()])) == parse(
        write(new)
    )


def test_a_copy_keeps_labels_rounds_and_the_lines_that_did_not_change(tmp_path):
    untouched = b'{"turns":  ["cafe"]}\r\n\r\n{"turns" : [ "Hello" ]}\r\n'
    records = [
        {"Caption": "its", "turns": ["System: keep it", "User: and it", "Bot: it"]},
        {"turns": ["Kit: Who", "Bo: it", "Kit: it"]},
        {"dialog": [{"q": "is it", "response": "it is"}]},
        ["Q: is it A: it is"],
    ]
    (tmp_path / "log.jsonl").write_bytes(untouched + lines(records))
    new = [None, ["Hello"], ["X's", "and X", "X"], ["Who", "X", "X"], ["is X", "X is"], ["is X", "X is"]]
    copy = copied(tmp_path / "log.jsonl", new)
    assert copy.startswith(untouched)
    assert as_lines(copy[len(untouched) :]) == [
        {"Caption": "X's", "turns": ["System: keep it", "User: and X", "Bot: X"]},
        {"turns": ["Kit: Who", "Bo: X", "Kit: X"]},
        {"dialog": [{"q": "is X", "response": "X is"}]},
        ["Q: is X A: X is"],
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"turns": ["cut', "not valid JSON"),
        (b'{"turns": ["caf\x81"]}', "UTF-8"),
        (b"[" * 20_000, "not valid JSON"),
        (b"7", "no list of turns"),
        (b'{"messages": [{"role": "system", "content": "Be brief"}]}', "has no text"),
        (b'{"messages": [{"role": "user", "said": "Hi you"}]}', "--key text=NAME"),
        (b'{"messages": [{"role": "user", "content": "Hi"}, {"content": "Yes"}]}', "names no speaker"),
        (b'{"messages": [{"role": "user", "content": {"a": 1}}]}', "has no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_costs_only_its_own_dialog(tmp_path, line, cause):
    (number, error), *rest = read(tmp_path / "log.jsonl", line + b"\n" + lines(own(CHATS)))
    assert (number, rest) == (1, EXPECTED)
    assert error.startswith("line 1: ") and cause in error


@pytest.mark.parametrize(
    ("row", "cause"), [(b"9,c,user,Yes, it is, sir,", "put quotes"), (b"9,c,user,caf\x81,", "UTF-8")]
)
def test_a_bad_row_costs_only_its_own_dialog(tmp_path, row, cause):
    *rest, (key, error) = read(tmp_path / "log.csv", table(CHATS) + row)
    assert (rest, key) == (EXPECTED, "c") and error.startswith("row 8: ") and cause in error


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "is empty"),
        (b"Is it big?\nYes", "is not a log"),
        (b"a,b\n1,2", "names its columns"),
        (b'role,text\nuser,"Hi\nuser,there', "quotation mark"),
        (json.dumps(llava(CHATS)).encode()[:-30], "not valid JSON"),
        (parquet(rows(CHATS))[:-30], "damaged Parquet"),
        (parquet([{"a": 1}]), "names its columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(ViscorefError, match=f"log.*{cause}"):
        read(tmp_path / "log", content)


def test_named_speakers_get_their_roles_from_what_they_say(tmp_path):
    content = b"chat_id,speaker,message\n1,Dr. bo,Welcome.\n,al,Is it open?\n,Dr. bo,It is"
    turns = [("answer", "Welcome."), ("question", "Is it open?"), ("answer", "It is")]
    assert read(tmp_path / "log.csv", content) == [("1", turns, None)]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (b"ConversationId,Author,Text\n1,Toole,A van\n2,Al,Hi\n1,tool_result,42", [["A van"], ["Hi"]]),
        (b'chat_id\trole\ttext\n1\tuser\t"Wow it is\n1\tagent\tit is 5"', [['"Wow it is', 'it is 5"']]),
        (b'["a van", "is it big"]\n["is it"]', [["a van", "is it big"], ["is it"]]),
        (
            lines(
                [
                    {
                        "turns": 1,
                        "options": {"top": 1},
                        "messages": [{"role": "user", "content": "", "text": "Hi"}],
                    }
                ]
            ),
            [["Hi"]],
        ),
        (
            parquet([{"author": "Al", "text": "A post", "messages": [{"role": "user", "content": "Hi"}]}]),
            [["Hi"]],
        ),
    ],
    ids=["names", "TSV without quoting", "lists of turns", "metadata", "columns beside messages"],
)
@pytest.mark.filterwarnings("ignore:.*nothing is read")
def test_forms_that_look_like_others(tmp_path, content, texts):
    assert [[text for _, text in turns] for _, turns, _ in read(tmp_path / "log", content)] == texts


@pytest.mark.parametrize("column", ["case_no", "id"])
def test_a_table_whose_conversations_cannot_be_told_says_so(tmp_path, column):
    with pytest.warns(UserWarning, match="read as one dialog.*conversation_id"):
        read(tmp_path / "log.csv", f"{column},role,text\n1,user,a\n2,agent,b\n3,user,c".encode())


def test_a_json_list_keeps_the_values_that_only_python_writes(tmp_path):
    records = [{"id": 10**20, "score": float("inf"), "note": "cut \ud83d", "turns": ["is it"]}]
    (tmp_path / "log.json").write_text(json.dumps(records))
    assert json.loads(copied(tmp_path / "log.json", [["is X"]])) == [records[0] | {"turns": ["is X"]}]


def test_a_picture_may_be_inside_its_message_and_other_parts_are_named(tmp_path):
    data = base64.b64encode(bytes(2 << 20)).decode()
    parts = [
        {"type": "image", "source": {"type": "base64", "data": data}},
        "What is it?",
        {"type": "input_audio"},
    ]
    with pytest.warns(UserWarning, match="input_audio"):
        [(_, turns, picture)] = read(
            tmp_path / "log.json", json.dumps([{"messages": [{"role": "user", "content": parts}]}]).encode()
        )
    assert turns == [("question", "What is it?")] and picture == f"data:;base64,{data}"


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_of_one_dialog_may_be_in_any_format(tmp_path, name):
    write, _ = FORMATS[name]
    (tmp_path / name).write_bytes(write(CHATS))
    with pytest.raises(ViscorefError, match=r"more than one dialog.*--out"):
        read_dialog(tmp_path / name)
    (tmp_path / name).write_bytes(write({"007": CHATS["007"]}))
    assert [(turn.role, turn.text) for turn in turns_of(read_dialog(tmp_path / name))] == EXPECTED[0][1]


@pytest.mark.parametrize("name", FORMATS)
def test_training_and_surveys_read_each_format_as_our_own_lines(tmp_path, name):
    (tmp_path / "own.jsonl").write_bytes(lines(own(CHATS)))
    (tmp_path / name).write_bytes(FORMATS[name][0](CHATS))
    expected, found = (list(open_dialogs(tmp_path / one).records()) for one in ("own.jsonl", name))
    assert found == expected and [len(dialog.rounds) for dialog in found] == [2, 2]


@pytest.mark.parametrize("name", ["export.csv", "turns.parquet"])
def test_a_table_in_the_data_folder_is_trained_on_once(tmp_path, capfd, name):
    workspace, suffix = folder_workspace(tmp_path), Path(name).suffix
    for stem in ("dialogs", "dialogs (1)", "notes"):
        (workspace.data / f"{stem}{suffix}").write_bytes(FORMATS[name][0](CHATS))
    run_stages(workspace, "acquire", "ingest")
    assert len(list(DIALOGS.read_folder(workspace.output("ingest") / "dialogs" / "train"))) == len(CHATS)
    warned = capfd.readouterr().err
    assert (
        f"dialogs (1){suffix} is a copy" in warned and f"notes{suffix} is a table that isn't read" in warned
    )


def test_a_setting_names_the_columns_of_a_table_in_the_data_folder(tmp_path):
    workspace = folder_workspace(tmp_path, acquire={"source": "folder", "keys": {"text": "said"}})
    (workspace.data / "dialogs.csv").write_bytes(table(CHATS).replace(b"Text", b"Said"))
    run_stages(workspace, "acquire", "ingest")
    assert len(list(DIALOGS.read_folder(workspace.output("ingest") / "dialogs" / "train"))) == len(CHATS)


ASKS = {"role": "user", "content": "Is it red?"}
ASKED = [("question", "Is it red?")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"conversation_id,sender,value,message\n7,user,5,Is it red?", ("7", ASKED, None)),
        (lines([{"conversationId": "c", "messages": [ASKS]}]), ("c", ASKED, None)),
        (lines([{"id": "c", "_id": "x", "messages": [ASKS]}]), ("c", ASKED, None)),
        (lines([{"messages": [ASKS | {"image": "a.jpg"}]}]), (1, ASKED, "a.jpg")),
        (
            lines([{"messages": [ASKS | {"images": ["/9j/" * 30]}]}]),
            (1, ASKED, "data:;base64," + "/9j/" * 30),
        ),
        (lines([{"messages": [ASKS, {"type": "function_call", "name": "look"}]}]), (1, ASKED, None)),
        (lines([[{"id": "c", "messages": [ASKS]}]]), ("c", ASKED, None)),
        (lines([[ASKS]]), (1, ASKED, None)),
        (lines([[ASKS | {"metadata": {"turns": []}}]]), (1, ASKED, None)),
    ],
    ids=[
        "a rating",
        "camel case",
        "two ids",
        "image",
        "images",
        "tool call",
        "one list",
        "one dialog",
        "nested",
    ],
)
def test_other_tools_ways_of_writing_a_chat(tmp_path, content, expected):
    assert read(tmp_path / ("log.csv" if content[:1] == b"c" else "log.jsonl"), content) == [expected]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_tables_copy_keeps_its_line_endings(tmp_path, ending):
    (tmp_path / "log.csv").write_bytes(ending.join([b"id,role,text", b"1,user,is it", b""]))
    assert copied(tmp_path / "log.csv", [["is X"]]) == ending.join([b"id,role,text", b"1,user,is X", b""])


KEYS = [
    "id",
    "messages",
    "turns",
    "role",
    "content",
    "type",
    "text",
    "image",
    "image_url",
    "url",
    "caption",
    "q",
]
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["user", "Bo", "image", "caption", "it", "", "Q: it"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)
MESSAGES = st.lists(st.fixed_dictionaries({"role": VALUES, "content": VALUES}), max_size=3)


@pytest.mark.filterwarnings("ignore:.*nothing is read")
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(VALUES | MESSAGES, min_size=1, max_size=4))
def test_any_line_is_read_or_refused_and_can_be_copied(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    entries = read(path, lines([{"messages": [ASKS]}, *records]))
    assert entries[0] == (1, ASKED, None) and len(entries) > len(records)
    new = [
        [text.replace("it", "X") for _, text in entry[1]] if len(entry) == 3 else None for entry in entries
    ]
    again = read(path, copied(path, new))
    assert [[text for _, text in entry[1]] if len(entry) == 3 else None for entry in again] == new
