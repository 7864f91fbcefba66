import csv
import gzip
import json
from pathlib import Path

import pytest

from tests.cli.running import run_command
from tests.survey.simulated import careful, listed, records_in, rows_of, save, write_visdial
from viscoref import ViscorefError
from viscoref.survey.answers import read_answers
from viscoref.survey.keys import read_keys


def adjudicate(viscoref, *paths, needed=1):
    return viscoref("adjudicate", *paths, "--out", "data", "--min-answers", needed)


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_the_report_of_three_careful_workers_and_one_who_ticks_everything(viscoref, key):
    for name in ("ann", "bo", "=cy"):
        save(Path(f"surveys/answers/{name}.csv"), rows_of(key, name))
    save(Path("surveys/answers/late/di.csv"), rows_of(key, "di", lambda d, q: listed(*d.candidates(q.word))))
    report = adjudicate(viscoref, needed=3)

    assert (report["dialogs"], report["pronouns"], report["agreement"], report["ties"]) == (6, 24, 100, 0)
    assert report["types"] == {"listed": 75, "unlisted": 0, "nothing": 25}
    assert (report["antecedents_per_pronoun"], report["not_discussed"]) == (2, 0)
    assert report["pronoun_counts"] == {"it": 18, "its": 6}
    assert report["answers"] == {"received": 96, "kept": 72, "repeated": 0}
    assert (report["submissions"]["failed_checkpoint"], report["too_few_answers"]) == (3, [])
    workers = [(row["worker"], row["dropped"], row["agreement"]) for row in read_csv("surveys/workers.csv")]
    assert workers == [("'=cy", "0", "100.0"), ("ann", "0", "100.0"), ("bo", "0", "100.0"), ("di", "3", "")]


def test_labelling_nothing_is_a_failure_that_still_reports(key, capsys):
    save(Path("surveys/answers/ann.csv"), rows_of(key, "ann"))
    code, out, err = run_command(capsys, "adjudicate", "--out", "data")
    assert code == 1 and "24 pronouns have fewer than 3" in out and "nothing was labelled" in err


@pytest.mark.parametrize(
    "again",
    [
        lambda path, rows: save(path, rows, delimiter=";"),
        lambda path, rows: save(path, rows, "utf-16", delimiter="\t"),
        lambda path, rows: save(path, rows, "utf-8", lineterminator="\r", quoting=csv.QUOTE_ALL),
        lambda path, rows: save(
            path, [{"notes": "a,\nb", **dict(reversed(row.items()))} for row in rows[::-1]]
        ),
        lambda path, rows: save(
            path, [{f" {k.title()}": f"{v.upper()} " for k, v in row.items()} for row in rows]
        ),
        lambda path, rows: path.write_text(
            f"sep=,\nMy answers,,\n,,\n{save(path, rows, 'utf-8').read_text()},,,\n"
        ),
        lambda path, rows: path.write_bytes(
            save(path, rows[:5]).read_bytes() + save(path, rows[5:]).read_bytes()
        ),
        lambda path, rows: path.write_bytes(gzip.compress(save(path, rows).read_bytes())),
    ],
    ids=["semicolons", "utf-16", "old mac", "sorted", "retyped", "title", "joined", "gzip"],
)
def test_a_file_saved_again_reads_the_same(key, again):
    rows = rows_of(key, "Zoë")
    again(Path("again.csv"), rows)
    assert read_answers([Path("again.csv")], key) == read_answers([save(Path("clean.csv"), rows)], key)


def test_a_file_sent_twice_is_one_vote(key, capsys):
    paths = [save(Path(f"{n}.csv"), rows_of(key, name)) for n, name in enumerate(["Ann Lee", "ann  lee"])]
    done = run_command(capsys, "adjudicate", *paths, "--out", "data", "--min-answers", 2, "--json")
    report = json.loads(done.out)
    assert (report["workers"], report["dialogs"], report["files"]) == (1, 0, [])
    assert report["answers"] == {"received": 24, "kept": 24, "repeated": 27}


def test_incomplete_answers_count_as_far_as_they_go(viscoref, key):
    first, second, _ = key.surveys
    rows = rows_of(key, "ann")
    skipped = next(index for index, one in enumerate(key.surveys[first]) if not one.expected)
    unchecked = next(index for index, one in enumerate(key.surveys[second]) if one.expected)
    for index in (skipped, 10 + unchecked):
        rows[index] |= {"type": "", "phrases": ""}
    report = adjudicate(viscoref, save(Path("part.csv"), rows))

    assert (report["submissions"]["incomplete"], report["submissions"]["blank_checkpoint"]) == (2, 1)
    assert (report["dialogs"], report["waiting_dialogs"]) == (2, 4)
    missing = [(row["survey"], row["question"]) for row in read_csv("surveys/too-few-answers.csv")]
    assert missing == [(first, f"q{skipped + 1}")] + [
        (second, f"q{i + 1}") for i in range(10) if i != unchecked
    ]
    assert adjudicate(viscoref, "part.csv", save(Path("rest.csv"), rows_of(key, "ann")))["dialogs"] == 6


def test_more_answers_move_no_dialog_and_fewer_lose_none(viscoref, tmp_path):
    def splits():
        return {one["doc_key"]: path.name for path in Path("data").iterdir() for one in records_in(path)}

    dialogs = write_visdial(tmp_path / "dialogs.json", 40)
    for name in ("early", "late"):
        made = viscoref("survey", dialogs, "--dialogs", 20)
        pages = [page.stem for page in Path(made["batch"], "pages").iterdir()]
        save(Path(f"{name}.csv"), rows_of(read_keys(Path("surveys")), name, careful, pages))
    adjudicate(viscoref, "early.csv")
    early = splits()
    with pytest.raises(ViscorefError, match="give the earlier answer files too"):
        adjudicate(viscoref, "late.csv")
    assert splits() == early
    adjudicate(viscoref, "early.csv", "late.csv")
    assert (len(early), len(splits()), len(set(splits().values()))) == (20, 40, 3)
    assert early.items() < splits().items()


def turk_row(key, worker, survey, status="Submitted"):
    return {
        "HITId": "3X",
        "WorkerId": worker,
        "AssignmentStatus": status,
        "Input.survey": survey,
        "Input.questions": "x" * 200_000,
        "Answer.answers": json.dumps(rows_of(key, "", surveys=[survey])),
    }


def test_mechanical_turks_results(viscoref, key):
    rows = [turk_row(key, worker, survey) for worker in ("A1", "A2") for survey in key.surveys]
    rows.append(turk_row(key, "A3", next(iter(key.surveys)), "Rejected") | {"Answer.answers": ""})
    report = adjudicate(viscoref, save(Path("results.csv"), rows), needed=2)
    assert (report["workers"], report["dialogs"], report["submissions"]["rejected_on_mturk"]) == (2, 6, 1)
    rows[1]["Answer.answers"] = rows[1]["Answer.answers"][:255]
    with pytest.raises(ViscorefError, match=r"results.csv, line 3: Answer.answers is empty, cut short"):
        adjudicate(viscoref, save(Path("results.csv"), rows))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"survey": "s001-0001-00000000"}, "not one of this folder's"),
        ({"format": "viscoref-answers-v2"}, "from a later release"),
        ({"worker": " "}, "names no worker"),
        ({"question": "q11"}, "use q1 to q10"),
        ({"type": "maybe"}, "has type 'maybe'"),
        ({"type": "listed", "phrases": ""}, "listed and 0 phrases"),
        ({"type": "nothing", "phrases": "p1"}, "nothing and 1 phrase;"),
        ({"type": "listed", "phrases": "p99"}, "'p99', which q2 doesn't offer"),
        ({"question": "q1", "type": "unlisted", "phrases": ""}, r"differently in bad\.csv, line 2"),
    ],
)
def test_a_bad_row_is_named(viscoref, key, change, message):
    rows = rows_of(key, "ann")
    rows[1] |= change
    with pytest.raises(ViscorefError, match=rf"bad\.csv, line 3.*{message}"):
        adjudicate(viscoref, save(Path("bad.csv"), rows))
    assert not Path("data").exists()


def test_a_file_cut_anywhere_is_never_misread(key):
    whole = save(Path("whole.csv"), rows_of(key, "ann")[:4], "utf-8", quoting=csv.QUOTE_ALL)
    (right,) = read_answers([whole], key).sheets.values()
    counts = set()
    for length in range(len(whole.read_bytes()) + 1):
        Path("cut.csv").write_bytes(whole.read_bytes()[:length])
        try:
            (sheet,) = read_answers([Path("cut.csv")], key).sheets.values()
        except ViscorefError as error:
            assert "cut.csv" in str(error)
        else:
            assert sheet.items() <= right.items()
            counts.add(len(sheet))
    assert counts == {1, 2, 3, 4}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent.csv", "can't be read"),
        ("surveys/batch-001/mturk/batch.csv", "has no header with the columns"),
        ("surveys/answers", "is empty"),
    ],
)
def test_what_is_no_answer_file_is_named(viscoref, key, path, message):
    with pytest.raises(ViscorefError, match=f"{path} {message}"):
        adjudicate(viscoref, path)


@pytest.mark.parametrize("is_a_clone", [False, True])
def test_corrected_labels_are_replaced_only_when_asked(viscoref, key, tmp_path, monkeypatch, is_a_clone):
    answers = save(Path("ann.csv"), rows_of(key, "ann"))
    labels = Path(adjudicate(viscoref, answers)["files"][0])
    written = labels.read_text()
    if is_a_clone:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another cache"))
    adjudicate(viscoref, answers)
    if is_a_clone:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a third cache"))
    labels.write_text(corrected := written.replace('"not_discussed": false', '"not_discussed": true', 1))
    with pytest.raises(ViscorefError, match="--overwrite"):
        adjudicate(viscoref, answers)
    assert labels.read_text() == corrected != written
    adjudicate(viscoref, answers, "--overwrite")
    assert labels.read_text() == written


def test_surveys_and_labels_are_as_private_as_their_dialogs(viscoref, tmp_path):
    write_visdial(tmp_path / "dialogs.json").chmod(0o600)
    batch = Path(viscoref("survey", "dialogs.json")["batch"])
    labels = adjudicate(viscoref, save(Path("ann.csv"), rows_of(read_keys(batch.parent), "ann")))["files"]
    assert {Path(one).stat().st_mode & 0o077 for one in (*batch.rglob("*"), *labels)} == {0}
