"""What a log's run may replace, and when it may go on from a stopped one."""

import json
import stat
from itertools import islice
from pathlib import Path

import pytest

from tests.cli.running import run_command
from viscoref import Resolver
from viscoref.cli import bulk
from viscoref.core.files import file_digest, folder_digest, value_digest, write_json

GOOD, BAD = {"turns": ["Who has a dog?", "A man. He is near it."]}, {"turns": "none"}
LOG, OUT, DRAFT, MARKER = map(Path, ("log.jsonl", "out.jsonl", "out.jsonl.new", "out.jsonl.unfinished"))


@pytest.fixture
def resolve(capsys, tmp_path, monkeypatch, resolver_folder):
    monkeypatch.chdir(tmp_path)
    write_log(GOOD, GOOD, GOOD)
    return lambda *flags: run_command(
        capsys, "resolve", LOG, "--out", OUT, "--model", resolver_folder, *flags
    )


def write_log(*records):
    LOG.write_text("".join(json.dumps(one) + "\n" for one in records))


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def ids(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def stop_after_two_lines(resolve):
    def two(resolver, entries):
        yield from results(resolver, islice(entries, 2))
        raise KeyboardInterrupt

    results = Resolver._log_results
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Resolver, "_log_results", two)
        assert resolve().code


def test_only_its_own_unchanged_output_is_replaced_unasked(resolve):
    assert resolve("--rewritten", "copy.jsonl").code == 0
    write_log(GOOD)
    assert resolve("--rewritten", "copy.jsonl").code == 0 and ids(OUT) == [1]
    OUT.write_text(OUT.read_text().replace("A man", "A corrected man"))
    before = files()
    assert "--overwrite" in resolve().error and files() == before
    assert resolve("--overwrite").code == 0 and "corrected" not in OUT.read_text()
    assert set(files()) == {LOG, OUT, Path("copy.jsonl")}


def test_swapped_files_and_another_commands_output_survive(resolve, capsys, resolver_folder, ranker_folder):
    resolve()
    before = files()
    swapped = run_command(capsys, "resolve", OUT, "--out", LOG, "--model", resolver_folder)
    other = run_command(capsys, "answer", LOG, "--out", OUT, "--model", ranker_folder)
    assert "--overwrite" in swapped.error and "--overwrite" in other.error and files() == before


@pytest.mark.parametrize("name", [OUT, DRAFT, MARKER, Path("copy.jsonl")])
@pytest.mark.parametrize("link", [Path.hardlink_to, Path.symlink_to])
def test_a_link_to_the_log_is_never_written(resolve, name, link):
    if name == DRAFT:
        OUT.write_text("earlier")
    link(name, LOG)
    before = files()
    assert "is the log itself" in resolve("--overwrite", "--rewritten", "copy.jsonl").error
    assert files() == before


def test_a_log_that_mostly_fails_is_an_error_and_replaces_nothing(resolve):
    resolve("--rewritten", "copy.jsonl")
    write_log(GOOD, BAD, BAD)
    before = files()
    error = resolve("--rewritten", "copy.jsonl").error
    assert f"2 dialogs of 3 failed, and {DRAFT} has each cause" in error
    assert files() == before | {DRAFT: DRAFT.read_bytes()} and ids(DRAFT) == [1, 2, 3]
    write_log(GOOD, BAD)
    assert resolve("--json").json == {"dialogs": 2, "errors": 1}
    assert ids(OUT) == [1, 2] and not DRAFT.exists()


def test_the_earlier_output_stays_until_a_stopped_run_has_ended(resolve):
    write_log(GOOD)
    resolve()
    write_log(GOOD, GOOD, GOOD)
    stop_after_two_lines(resolve)
    assert ids(OUT) == [1]
    assert "already has 2 of 3" in resolve().err
    assert ids(OUT) == [1, 2, 3] and set(files()) == {LOG, OUT}


def test_lines_from_other_code_are_not_continued(resolve, monkeypatch):
    stop_after_two_lines(resolve)
    OUT.write_text(OUT.read_text().replace("A man", "An earlier reading"))
    monkeypatch.setattr(bulk, "code_digest", lambda: "another reader")
    assert "starting again" in resolve().err
    assert ids(OUT) == [1, 2, 3] and "earlier" not in OUT.read_text()


def test_a_run_that_an_earlier_release_stopped_starts_again(resolve, resolver_folder):
    OUT.write_text('{"id": 1, "pronouns": [], "rewritten": ["an earlier reading"]}\n{"id": 2, "pro')
    options = {"min_confidence": 0.0, "last_turn_only": False, "once_a_sentence": False}
    job = ["0.1.0", folder_digest(resolver_folder), True, options]
    write_json(MARKER, {"format": 1, "job": value_digest(file_digest(LOG), str(LOG.resolve()), job)})
    assert "starting again" in resolve().err
    assert ids(OUT) == [1, 2, 3] and "earlier" not in OUT.read_text() and not MARKER.exists()


def test_a_marker_does_not_vouch_for_a_file_that_was_put_in_its_lines_place(resolve):
    stop_after_two_lines(resolve)
    OUT.write_text('{"id": 1, "turns": ["another log"]}\n')
    before = files()
    assert "--overwrite" in resolve().error and files() == before


def test_a_replaced_file_keeps_its_mode_and_a_private_log_gives_private_files(resolve):
    LOG.chmod(0o644)
    resolve()
    OUT.chmod(0o640)
    resolve()
    assert mode(OUT) == 0o640
    LOG.chmod(0o600)
    stop_after_two_lines(resolve)
    assert mode(DRAFT) == 0o600
    resolve("--rewritten", "copy.jsonl")
    assert mode(OUT) == mode("copy.jsonl") == 0o600
