import json
import subprocess
import sys
import time

import pytest

from tests.cli.running import run_command
from viscoref import Dialog, Resolver
from viscoref.cli import log_workers

TURNS = ["Q: Who has a dog?", "A: A man. He is near it.", "Q: Is his dog old?"]


def write_log(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def log(tmp_path):
    records = [
        {"id": "a", "turns": TURNS},
        {"id": "lost", "turns": TURNS, "picture": "absent.jpg"},
        {"turns": "none"},
        {
            "id": 0,
            "turns": [*TURNS[:2], "Q: " + "A long story. " * 1400 + "Is it true?"],
            "options": ["yes", "no"],
        },
    ]
    return write_log(tmp_path / "log.jsonl", records)


def test_each_dialog_gets_a_line_and_a_bad_one_costs_only_itself(capsys, log, resolver_folder):
    out, copy = log.with_name("out.jsonl"), log.with_name("copy.jsonl")
    arguments = ["resolve", log, "--out", out, "--model", resolver_folder, "--json"]
    done = run_command(capsys, *arguments, "--rewritten", copy)
    assert done.json == {"dialogs": 4, "errors": 1} and "1 dialog of 4 failed" in done.err
    first, lost, bad, long = lines_of(out)
    assert [one["id"] for one in (first, lost, bad, long)] == ["a", "lost", 3, 0]
    assert list(first) == list(long) == ["id", "pronouns", "rewritten", "standalone", "picture_errors"]
    assert list(bad) == ["id", "error"] and "no list of turns" in bad["error"]
    assert first["rewritten"] == Resolver(resolver_folder).resolve(Dialog(TURNS)).rewritten
    assert lost["rewritten"] == first["rewritten"] and "absent.jpg can't be read" in lost["picture_errors"][0]
    assert "picture_errors says why" in done.err
    assert [turn[3:] for turn in lines_of(copy)[0]["turns"]] == first["rewritten"]
    assert sorted(path.name for path in log.parent.iterdir()) == ["copy.jsonl", "log.jsonl", "out.jsonl"]
    assert "picture_errors" not in run_command(capsys, *arguments, "--no-pictures").err


def test_answer_takes_a_log_too(capsys, log, ranker_folder):
    out = log.with_name("out.jsonl")
    assert (
        run_command(capsys, "answer", log, "--out", out, "--model", ranker_folder, "--json").json["errors"]
        == 2
    )
    last = lines_of(out)[-1]
    assert last["question"].endswith("Is it true?") and {one["text"] for one in last["answers"]} == {
        "yes",
        "no",
    }


@pytest.mark.parametrize("rewrites", [False, True])
def test_a_log_that_grows_during_the_run_is_named(capsys, tmp_path, monkeypatch, resolver_folder, rewrites):
    log, resolve = write_log(tmp_path / "log.jsonl", [TURNS] * 2), Resolver._log_results

    def after_a_new_line(resolver, entries):
        write_log(log, [TURNS] * 3)
        return resolve(resolver, entries)

    monkeypatch.setattr(Resolver, "_log_results", after_a_new_line)
    out, copy = tmp_path / "out.jsonl", tmp_path / "copy.jsonl"
    arguments = ["resolve", log, "--out", out, "--model", resolver_folder]
    done = run_command(capsys, *arguments, *(["--rewritten", copy] if rewrites else []))
    assert "changed during the run" in (done.error if rewrites else done.err)
    assert [line["id"] for line in lines_of(out)] == [1, 2] and not copy.exists()


def test_a_key_is_named_by_a_flag_and_the_copy_follows_it(capsys, tmp_path, resolver_folder):
    log, out, copy = tmp_path / "log.csv", tmp_path / "out", tmp_path / "copy.csv"
    log.write_text("case,role,said\nx,user,A man has a dog.\nx,bot,Is he old?\ny,user,Hi\n")
    arguments = ["resolve", log, "--out", out, "--model", resolver_folder, "--rewritten", copy]
    assert "--key text=NAME" in run_command(capsys, *arguments).error
    run_command(capsys, *arguments, "--key", "text=said", "--key", "id=case")
    first, second = lines_of(out)
    assert (first["id"], second["id"]) == ("x", "y")
    assert copy.read_text().splitlines()[2] == f"x,bot,{first['rewritten'][1]}"


def test_a_format_that_cannot_be_written_back_is_refused_before_a_model_is_looked_for(capsys, tmp_path):
    (log := tmp_path / "chat.txt").write_text("\n".join(TURNS))
    arguments = ["--out", tmp_path / "out", "--rewritten", tmp_path / "copy", "--model", "absent"]
    assert "can't be written back" in run_command(capsys, "resolve", log, *arguments).error


def test_a_log_of_which_nothing_can_be_used_fails(capsys, tmp_path, resolver_folder):
    log = write_log(tmp_path / "log.jsonl", [{"text": "Is it?"}])
    error = run_command(capsys, "resolve", log, "--out", tmp_path / "out", "--model", resolver_folder).error
    assert "1 dialog of 1 failed" in error and "line 1: there is no list of turns" in error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out log.jsonl", "is the log itself"),
        ("--out old.jsonl --rewritten ./old.jsonl", "is also --out"),
        ("--out old.jsonl", "replace it with --overwrite"),
        ("--out new.jsonl --rewritten old.jsonl", "replace it with --overwrite"),
        ("--out .", "is no file"),
        ("--out old.jsonl --image a.png", "--image is for one dialog"),
        ("--out new.jsonl --model absent", "holds no model"),
        ("--rewritten old.jsonl", "add --out"),
        ("", "read it as a log with --out"),
    ],
)
def test_a_slip_is_named_and_costs_no_file(capsys, log, monkeypatch, arguments, cause):
    monkeypatch.chdir(log.parent)
    before = {path: path.read_bytes() for path in (log, write_log(log.with_name("old.jsonl"), [1]))}
    assert cause in run_command(capsys, "resolve", log.name, *arguments.split()).error
    assert {path: path.read_bytes() for path in log.parent.iterdir()} == before


@pytest.mark.slow
def test_after_a_kill_no_line_is_lost_or_doubled(capsys, tmp_path, resolver_folder):
    records = [{"id": number, "turns": TURNS if number != 5 else []} for number in range(2000)]
    out, marker = tmp_path / "out.jsonl", tmp_path / "out.jsonl.unfinished"
    arguments = [
        "resolve",
        write_log(tmp_path / "log.jsonl", records),
        "--out",
        out,
        "--model",
        resolver_folder,
    ]
    with subprocess.Popen([sys.executable, "-m", "viscoref", *arguments]) as process:
        while process.poll() is None and not (out.exists() and out.read_bytes().count(b"\n") > 10):
            time.sleep(0.005)
        process.kill()
    stopped, marked = (
        out.read_bytes()[:-20],
        marker.read_bytes(),
    )  # as if the kill came in the middle of a line

    out.write_bytes(stopped)
    done = run_command(capsys, *arguments, "--json")
    assert done.json == {"dialogs": 2000, "errors": 1} and "going on from there" in done.err
    assert out.read_bytes().startswith(stopped.rpartition(b"\n")[0]) and not marker.exists()
    assert [line["id"] for line in lines_of(out)] == list(range(2000))

    marker.write_bytes(marked)
    write_log(tmp_path / "log.jsonl", records[:2])
    assert "starting again" in run_command(capsys, *arguments).err
    assert [line["id"] for line in lines_of(out)] == [0, 1]


@pytest.mark.usefixtures("shared_ray")
def test_ray_workers_give_the_same_lines(capsys, tmp_path, monkeypatch, resolver_folder, ranker_folder):
    records = [{"turns": [f"Is a dog near {number} cats?", "It is", "Is it old?"]} for number in range(9)]
    records[2:2] = [{"turns": TURNS, "picture": "absent.jpg"}, {"turns": "none"}]
    log = write_log(tmp_path / "log.jsonl", records)

    def lines(command, model, number=float):
        run_command(capsys, command, log, "--out", tmp_path / "out.jsonl", "--model", model, "--overwrite")
        return [
            json.loads(line, parse_float=number) for line in (tmp_path / "out.jsonl").read_text().splitlines()
        ]

    commands = [("resolve", resolver_folder), ("answer", ranker_folder)]
    alone = [lines(*command, lambda text: pytest.approx(float(text), abs=1e-4)) for command in commands]
    monkeypatch.setattr(log_workers, "_DIALOGS_IN_SHARD", 2)
    for workers, command, expected in zip("21", commands, alone, strict=True):
        monkeypatch.setenv("VISCOREF_WORKERS", workers)
        assert lines(*command) == expected
    monkeypatch.setenv("VISCOREF_WORKERS", "999")
    before = (tmp_path / "out.jsonl").read_bytes()
    error = run_command(
        capsys, "resolve", log, "--out", tmp_path / "out.jsonl", "--model", resolver_folder, "--overwrite"
    ).error
    assert "999 workers are wanted" in error and (tmp_path / "out.jsonl").read_bytes() == before
