"""Logs as chat apps, assistants, subtitle tools and spreadsheets write them."""

import datetime
import io
import json
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from viscoref import Dialog, ViscorefError, read_dialog
from viscoref.api.logs import log_entries, write_rewritten_log
from viscoref.corpora.own_dialogs import open_dialogs
from viscoref.dialogs.dialog import turns_of
from viscoref.dialogs.turns import Turn

SAID = A, B, C = ["My bike\u2019s chain broke.", "Is it old?", "No, it cost \xa3400."]
PNG = "data:;base64,cG5n"


def workbook(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes", 0).append(["Exported by Mia"])
    book.save(stream)
    return stream.getvalue()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def chat(*extras):
    roles = ["user", "assistant", "user"]
    return [
        {"role": role, "content": text} | more
        for role, text, more in zip(roles, SAID, extras or [{}] * 3, strict=True)
    ]


def node(parent, role, *parts, kind="text", **more):
    content = (
        {"content_type": kind, "parts": list(parts)} if parts else {"content_type": kind, "text": "x = 1"}
    )
    return {"parent": parent, "message": {"author": {"role": role, "name": None}, "content": content, **more}}


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved


def texts(path, **keys):
    dialogs = [entry.dialog for entry in log_entries(path, 0, True, keys)]
    for error in (one for one in dialogs if isinstance(one, Exception)):
        raise error
    return [[turn.text for turn in turns_of(dialog)] for dialog in dialogs]


EXPORTS = {
    "android.txt": f"31/12/2025, 23:58 - Messages are end-to-end encrypted. Tap to learn more.\n"
    f'31/12/2025, 23:58 - Mia changed the subject to "Bikes: repairs"\n31/12/2025, 23:59 - Mia K.: {A}\n'
    f"31/12/2025, 23:59 - Mia K.: <Media omitted>\n01/01/2026, 00:01 - +44 7700 900123: {B} "
    f"<This message was edited>\n01/01/2026, 00:02 - Mia K.: This message was deleted\n"
    f"02/01/2026, 09:00 - Mia K.: {C}\n",
    "iphone.txt": f"[04.03.26, 09:00:00] Club: \u200eMessages and calls are end-to-end encrypted.\r\n"
    f"[04.03.26, 09:00:01] ~\u202fMia \U0001f6b2: {A}\r\n\u200e[04.03.26, 09:00:02] Mia: \u200eimage omitted"
    f"\r\n[04.03.26, 09:00:03] \u202a+49 170 1234567\u202c: {B}\r\n[04.03.26, 09:00:04] my sister: {C}\r\n",
    "live-chat.txt": f"Chat started on 04 Mar 2026, 09:00 AM (GMT+0)\n\n(09:00:00) *** Mia joined ***\n"
    f"(09:00:01) Visitor 8123: {A}\n(09:00:30) Agent: {B}\n(09:01:00) Visitor 8123: {C}\n"
    "(09:02:00) *** Mia left the chat ***",
    "pasted.txt": f"Mia Kern  9:00 AM\n{A}\n\nTom  9:01 AM\n{B}\n\nMia Kern  9:02 AM\n{C}",
    "irc.txt": f"[09:00] <mia> {A}\n[09:00] * tom has joined\n[09:01] <tom> {B}\n[09:02] <mia> {C}",
    "backwards.txt": f"2026-03-04 09:02 Mia: {C}\n2026-03-04 09:01 Tom: {B}\n2026-03-04 09:00 Mia: {A}",
    "heading.txt": f"# Support\nDate: 4 March\nSubject: Bike\n-----\nMia: {A}\nTom: {B}\nMia: {C}",
    "agent.txt": f'System: Be kind.\nAnd brief.\nUser: {A}\nTool call: look()\nTool: {{\n"age": 1\n}}\n'
    f"Assistant: <think>\nUser: wants help\n</think>\n{B}\nUser: {C}",
    "ticket.txt": f"Acme\nAgent: Tom\nTicket #12\n\nMia: {A}\nTom joined the chat.\n"
    f"Tom: {B}\nMia: {C}\nChat ended",
    "received.csv": f'chat_id,received,role,text\n7,2026-03-04 09:02,user,"{C}"\n7,2026-03-04 09:01,bot,{B}\n'
    f"7,2026-03-04 09:00,user,{A}",
    "round-numbers.csv": f'chat_id,turn,role,text\n7,2,user,"{C}"\n7,1,user,{A}\n7,1,bot,{B}',
    "phones.csv": f'chat_id,number,role,text\n7,555,user,{A}\n7,111,bot,{B}\n7,555,user,"{C}"',
    "tags.json": {"data": chat({}, {"content": f'<tool_call>{{"name": "look"}}</tool_call>\n{B}'}, {})},
    "wizard.txt": f"USER: {A}\nSYSTEM: {B}\nUSER: {C}",
    "notepad.txt": f"User: {A}\r\nAssistant: {B}\r\nUser: {C}".encode("cp1252"),
    "film.srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>My bike\u2019s</i>\nchain broke.\n\n"
    f"2\n00:00:03,000 --> 00:00:04,000\n[music]\n\n3\n00:00:05,000 --> 00:00:06,000\n- {B}\n- {C}\n",
    "call.vtt": f"WEBVTT\n\nNOTE by a tool\n\nab-1/0\n00:01.000 --> 00:02.000 align:start\n<v Mia>{A}</v>"
    f"\n\n00:03.000 --> 00:04.000\n<v.loud Tom>{B}\n\n00:05.000 --> 00:06.000\nMia: {C}\n",
    "excel.csv": f'sep=;\r\nMay;;\r\n;;\r\nID;Role;Text\r\n7;user;{A}\r\n;agent;{B}\r\n;user;"{C}"'.encode(
        "cp1252"
    ),
    "book.xlsx": workbook(
        [
            ["March"],
            ["chat_id", "Sent at", "role", "text", "note"],
            *([7, datetime.datetime(2026, 3, 4, 9, n), *chat()[n].values()] for n in (1, 2, 0)),
        ]
    ),
    "tickets.csv": f'Ticket ID,Created At,Author Type,Author,Body\n7,"Mar 4, 2026 1:05 PM",end-user,Mia,'
    f'"{C}"\n7,"Mar 4, 2026 11:30 AM",agent,Tom,{B}\n7,"Mar 4, 2026 11:30 AM",end-user,Mia,{A}\n',
    "days.csv": f"chat_id,time,date,from,text\n7,08:00,13/02/2026,Tom,{B}\n7,21:00,12/02/2026,Mia,{A}\n"
    f'7,07:00,01/03/2026,Mia,"{C}"',
    "midnight.tsv": f"chat_id\ttime\tfrom\ttext\n7\t23:58\tMia\t{A}\n7\t23:59\tTom\t{B}\n7\t00:01\tMia\t{C}",
    "tenth.csv": f'chat_id,turn,role,text\n7,10,user,"{C}"\n7,2,user,{A}\n7,9,bot,{B}',
    "gaps.csv": f'chat_id,turn,ts,role,text\n7,3,9,User.,"{C}"\n7,,5,user,{A}\n7,2,7,bot,{B}',
    "rounds.csv": f'chat_id,user,assistant\n7,{A},{B}\n7,"{C}",',
    "rounds.jsonl": lines({"chat_id": 7, "turn": 2, "prompt": C}, {"chat_id": 7, "turn": 1, "q": A, "a": B}),
    "messages.jsonl": lines(*chat(*[{"id": number, "thread_id": "t"} for number in range(3)])),
    "slack.json": [
        {"type": "message", "subtype": "channel_join", "user": "U2", "text": "<@U2> has joined", "ts": "1.5"},
        *(
            {"type": "message", "user": f"U{n % 2}", "text": text, "ts": f"171043920{n}.0001", "team": "T1"}
            for n, text in enumerate(SAID)
        ),
    ],
    "system.json": {
        "turns": [
            {"speaker": one, "text": text} for one, text in zip(["USER", "SYSTEM", "USER"], SAID, strict=True)
        ]
    },
    "reasoning.json": chat({}, {"content": f"They need help.\n</think>\n\n{B}"}, {}),
    "responses.json": {
        "input": [
            {"role": "developer", "content": "Be brief."},
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": A}]},
            {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]},
            {"type": "function_call", "name": "look", "arguments": "{}"},
            {"type": "function_call_output", "output": "It is old."},
            {"role": "assistant", "content": [{"type": "output_text", "text": B, "annotations": []}]},
        ],
        "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": C}]}],
    },
    "anthropic.json": {
        "system": "Be brief.",
        "messages": [
            {"role": "user", "content": A},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use"}]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "content": [{"type": "text", "text": "9"}]}],
            },
            {
                "role": "assistant",
                "content": [{"type": "text", "text": one} for one in ("Is ", "it old", "?")],
            },
            {"role": "user", "content": C},
        ],
    },
    "gemini.json": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": A}]},
            {
                "role": "model",
                "parts": [{"text": "Hm.", "thought": True}, {"functionCall": {"name": "look"}}],
            },
            {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"age": 9}}}]},
            {"role": "model", "parts": [{"thoughtSignature": "x", "text": B}]},
            {"parts": [{"text": C}]},
        ],
    },
    "chatgpt.json": [
        {
            "title": "Bike",
            "current_node": "g",
            "mapping": {
                "g": node("f", "user", C),
                "root": {"parent": None, "message": None},
                "a": node("root", "system", ""),
                "b": node("a", "user", "I am Mia.", metadata={"is_visually_hidden_from_conversation": True}),
                "c": node("b", "user", A),
                "retried": node("c", "assistant", "What a pity."),
                "d": node("c", "assistant", kind="code", recipient="python"),
                "e": node("d", "tool", kind="execution_output"),
                "f": node("e", "assistant", B, recipient="all"),
            },
        }
    ],
    "telegram.json": {
        "chats": {
            "list": [
                {
                    "id": 7,
                    "messages": [
                        {"type": "service", "actor": "Mia", "action": "create_group", "text": ""},
                        {"from": "Mia", "text": ["My ", {"type": "bold", "text": "bike"}, A[7:]]},
                        {"from": "Tom", "text": ["Is ", {"type": "code", "text": "it"}, " old?"]},
                        {"from": "Mia", "text": C, "photo": "(File not included. Change the settings.)"},
                    ],
                }
            ]
        }
    },
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reads_as_what_was_said(saved, name):
    path = saved(name, EXPORTS[name])
    assert texts(path) == [SAID] == [[turn.text for turn in turns_of(read_dialog(path))]]


@pytest.mark.parametrize("name", [name for name in EXPORTS if name.endswith(("json", "jsonl", "sv"))])
def test_a_rewritten_copy_reads_as_the_rewritten_turns(saved, name):
    path, new = saved(name, EXPORTS[name]), [A, "Is the chain old?", C.replace(" it ", " the chain ")]
    write_rewritten_log(path, saved("results", lines({"rewritten": new})), copy := path.with_stem("copy"))
    assert texts(copy) == [new]


def test_the_copy_of_a_table_from_excel_says_that_it_is_utf8(saved):
    path = saved("excel.csv", EXPORTS["excel.csv"])
    write_rewritten_log(path, saved("results", lines({"rewritten": SAID})), copy := path.with_stem("copy"))
    assert copy.read_bytes().startswith("\ufeffsep=;\r\n".encode())


def test_a_copy_keeps_a_messages_parts_and_its_reasoning(saved):
    def log(word):
        parts = [{"type": "text", "text": text} for text in (f"I see {word}.", f"Is {word} old?")]
        return {
            "messages": [
                {"role": "user", "content": parts},
                {"role": "ai", "content": f"<think>it is</think>{word} is"},
            ]
        }

    path, results = saved("log.json", log("it")), {"rewritten": ["I see a van.\nIs a van old?", "a van is"]}
    assert texts(path) == [["I see it.\nIs it old?", "it is"]]
    write_rewritten_log(path, saved("results", lines(results)), copy := path.with_stem("copy"))
    assert json.loads(copy.read_text()) == log("a van")


@pytest.mark.parametrize(
    ("content", "cause", "keys", "expected"),
    [
        (
            "case,role,text\nx,user,a\nx,bot,b\ny,user,c\ny,bot,d",
            "--key id=case",
            {"id": "case"},
            ["ab", "cd"],
        ),
        ("room,role,text\nx,user,a\nx,bot,b\ny,user,c\ny,bot,d", "--key id=room", {"id": ""}, ["abcd"]),
        (
            "id,UserID,role,text\n1,x,user,a\n2,y,user,b\n3,x,bot,c",
            "id=UserID",
            {"id": "UserID"},
            ["ac", "b"],
        ),
        (
            "id,who,said\n1,Al,a\n1,Bo,b",
            "--key speaker=NAME --key text=NAME",
            {"speaker": "Who", "text": "said"},
            ["ab"],
        ),
        ("id,turn,role,text\n1,1,user,a\n1,2,bot,b\n1,1,user,c", "--key order=", {"order": ""}, ["abc"]),
        (
            "id,date,n,role,text\n1,02/01/26,2,bot,b\n1,01/01/26,1,user,a\n1,01/03/26,3,user,c",
            "day or the month first",
            {"order": "n"},
            ["abc"],
        ),
    ],
)
def test_what_is_ambiguous_is_refused_until_a_key_settles_it(saved, content, cause, keys, expected):
    path = saved("log.csv", content)
    with pytest.raises(ViscorefError, match=cause):
        texts(path)
    assert ["".join(dialog) for dialog in texts(path, **keys)] == expected


@pytest.mark.parametrize(
    ("name", "content", "keys", "cause"),
    [
        ("log.csv", "id,role,text\n1.23457E+15,user,a", {}, "rounded the ids"),
        ("log.xlsx", workbook([["id", "role", "text"], [1234567890123456789, "user", "a"]]), {}, "rounded"),
        ("log.csv", "id,role,text\n1,user,a\nid,role,text\n1,user,b", {}, "second header in row 3"),
        ("log.json", {"messages": chat({"chat_id": 1}, {"chat_id": 1}, {"chat_id": 2})}, {}, "differ in"),
        ("log.csv", "user,role,text\nx,user,a\ny,user,b\nx,bot,c", {}, "--key id=user"),
        ("log.csv", "id,role,text,Text\n1,user,a,b", {}, "two columns called"),
        ("log.csv", "id,role,text\n1,user,a", {"id": "case"}, "no key or column 'case'"),
        ("log.csv", "id,role,text\n1,user,a", {"txt": "text"}, "no field 'txt'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_log_that_cannot_be_trusted_is_refused(saved, name, content, keys, cause):
    with pytest.raises(ViscorefError, match=cause):
        texts(saved(name, content), **keys)


@pytest.mark.parametrize(
    "lines",
    [
        ["User: Why does it print </think>?", "Assistant: It leaks."],
        ["User: It says\n[10:00] ERROR: no disk", "Assistant: Add one."],
        ["User: Make a table.", "Assistant: Here:\nquestion|answer\nWhy?|Because."],
        ["Mia: When?", "Tom: Come at\n10:30", "Mia: Good."],
    ],
)
def test_speech_that_only_looks_like_markup_is_kept(saved, lines):
    assert texts(saved("chat.txt", "\n".join(lines))) == [[line.partition(": ")[2] for line in lines]]


def test_a_dialog_takes_messages_and_keeps_their_speakers_and_pictures():
    picture = {"role": "user", "parts": [{"inline_data": {"mime_type": "image/png", "data": "cG5n"}}]}
    first, second, _ = chat({"speaker": "Mia"}, {}, {})
    dialog = Dialog([{"role": "system", "content": "Be brief."}, picture, first, second], caption="A bike.")
    assert dialog.picture == PNG
    assert turns_of(dialog) == [
        Turn("caption", "A bike."),
        Turn("question", A, "Mia", (PNG,)),
        Turn("answer", B, "assistant"),
    ]


@pytest.mark.filterwarnings("error")
def test_a_hub_data_sets_parquet_brings_its_pictures(tmp_path):
    row = {"images": [{"bytes": b"png", "path": "0.png"}], "texts": [{"user": B, "assistant": C}]}
    pq.write_table(pa.Table.from_pylist([row]), path := tmp_path / "train-00000.parquet")
    assert texts(path) == [[B, C]] and read_dialog(path).picture == b"png"
    (dialog,) = (file := open_dialogs(path)).records()
    assert list(file.embedded_pictures) == [dialog.picture]


def test_reading_loads_no_torch(saved):
    code = "import sys, viscoref; viscoref.read_dialog(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, saved("book.xlsx", EXPORTS["book.xlsx"])], check=True)


def test_each_sample_export_reads_right(shared):
    folder = shared / "checks" / "inputs" / "exports"
    for right in map(json.loads, (folder / "right.jsonl").read_text().splitlines()):
        try:
            assert texts(folder / right["file"]) == right["dialogs"], right["file"]
        except ViscorefError as error:
            refusal = right["or"]
            if "flags" in refusal:
                assert "--key id=user_id" in str(error)
                assert texts(folder / right["file"], id="user_id") == right["dialogs"]
            else:
                assert any(cause in refusal and cause in str(error) for cause in ("rounded", "second header"))
