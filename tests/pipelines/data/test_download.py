"""Every download here is from a loopback server that misbehaves to order."""

import gzip
import hashlib
import io
import random
import socket
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from viscoref.core.errors import DownloadError, ResourceError, SettingsError
from viscoref.pipelines.data import download as downloading
from viscoref.pipelines.data.download import MAX_ATTEMPTS_WITHOUT_PROGRESS, download
from viscoref.pipelines.data.sources import Source, official_sources

BODY = random.Random(0).randbytes(200_000)
OTHER_BODY = random.Random(1).randbytes(200_000)


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next entry of `server.script`, and then `server.always`, as its quirks."""

    def do_GET(self):
        server = self.server
        server.ranges.append(self.headers["Range"])
        quirks = server.always | (server.script.pop(0) if server.script else {})
        body, status = quirks.get("body", BODY), 200
        headers = quirks.get("headers", {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}).copy()
        unchanged = self.headers["If-Range"] in headers.values() or quirks.get("ignore_if_range")
        if self.headers["Range"] and unchanged and not quirks.get("ignore_range"):
            start = quirks.get("start", int(self.headers["Range"].removeprefix("bytes=").rstrip("-")))
            end = min(len(body), quirks.get("end", len(body)))
            status, span = (206, f"{start}-{end - 1}") if start < len(body) else (416, "*")
            headers["Content-Range"] = f"bytes {span}/{len(body)}"
            body = body[start:end]
        if not quirks.get("no_length"):
            headers["Content-Length"] = len(body) + quirks.get("promise_more", 0)
        self.send_response(quirks.get("status", status))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: quirks.get("cut")])
        if quirks.get("stall"):
            server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloading, "FIRST_PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.always, server.ranges, server.closing = [], {}, [], threading.Event()
        server.source = Source("dialogs.json", f"http://127.0.0.1:{server.server_port}/a", None, False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def refusal(source, folder):
    with pytest.raises(DownloadError, match=r"^dialogs\.[^\n]*acquire\.urls[^\n]*data folder$") as caught:
        download(source, folder)
    return str(caught.value)


def leave_a_partial_file(server, folder):
    server.script = [{"cut": 5000}, {"status": 404}]
    assert "404" in refusal(server.source, folder)
    assert not (folder / server.source.name).exists()
    server.ranges.clear()


def test_a_file_is_fetched_once_with_progress_on_stderr(server, tmp_path, capsys):
    folder = tmp_path / "mes données"
    assert download(server.source, folder) == download(server.source, folder) == folder / "dialogs.json"
    assert (folder / "dialogs.json").read_bytes() == BODY
    assert server.ranges == [None]
    assert [path.name for path in folder.iterdir() if not path.name.startswith(".")] == ["dialogs.json"]
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "dialogs.json" in printed.err


def test_a_file_that_was_cut_short_on_disk_is_fetched_again(server, tmp_path):
    download(server.source, tmp_path).write_bytes(BODY[:10])
    assert download(server.source, tmp_path).read_bytes() == BODY


def test_a_new_address_replaces_the_file_only_if_it_works(server, tmp_path):
    path = download(server.source, tmp_path)
    moved = replace(server.source, url=server.source.url + "b")
    server.script = [{"status": 404}, {"body": OTHER_BODY}]
    refusal(moved, tmp_path)
    assert path.read_bytes() == BODY
    assert download(moved, tmp_path).read_bytes() == OTHER_BODY


@pytest.mark.parametrize(
    ("quirks", "body", "ranges"),
    [
        ({}, BODY, ["bytes=5000-"]),
        ({"ignore_range": True}, BODY, ["bytes=5000-"]),
        ({"body": OTHER_BODY}, OTHER_BODY, ["bytes=5000-"]),
        ({"body": OTHER_BODY, "ignore_if_range": True}, OTHER_BODY, ["bytes=5000-", None]),
        ({"body": BODY[:99], "ignore_if_range": True, "headers": {}}, BODY[:99], ["bytes=5000-", None]),
        ({"start": 4000}, BODY, ["bytes=5000-", None]),
    ],
    ids=["resumed", "no ranges", "changed", "changed and If-Range ignored", "416", "wrong range"],
)
def test_a_later_run_takes_up_the_partial_file(server, tmp_path, quirks, body, ranges):
    leave_a_partial_file(server, tmp_path)
    server.always = quirks
    assert download(server.source, tmp_path).read_bytes() == body
    assert server.ranges == ranges
    assert not list(tmp_path.glob("*.partial"))


def test_a_partial_file_from_another_address_is_not_continued(server, tmp_path):
    leave_a_partial_file(server, tmp_path)
    assert download(replace(server.source, url=server.source.url + "b"), tmp_path).read_bytes() == BODY
    assert server.ranges == [None]


@pytest.mark.parametrize(
    ("script", "ranges"),
    [
        ([{"promise_more": 1}], [None, "bytes=200000-"]),
        ([{"cut": 10}, {"end": 50}], [None, "bytes=10-", "bytes=50-"]),
        ([{"cut": 10}, {"status": 503}], [None, "bytes=10-", "bytes=10-"]),
        ([{"cut": 10, "headers": {}}], [None, None]),
        ([{"cut": 10, "headers": {"ETag": 'W/"weak"'}}], [None, None]),
        ([{"cut": 10, "headers": {"Last-Modified": "Monday"}}], [None, "bytes=10-"]),
        ([{"status": 302, "headers": {"Location": "/b"}, "body": b""}], [None, None]),
        ([{"no_length": True}], [None]),
        ([{"body": gzip.compress(BODY), "headers": {"Content-Encoding": "gzip"}}], [None]),
        ([{"cut": 1}] * 12, [None, *(f"bytes={start}-" for start in range(1, 13))]),
    ],
    ids=["all here", "short range", "busy", "no tag", "weak", "date", "moved", "no length", "gzip", "drops"],
)
def test_one_call_gets_past_passing_faults(server, tmp_path, script, ranges):
    server.script = list(script)
    assert download(server.source, tmp_path).read_bytes() == BODY
    assert server.ranges == ranges


def test_a_stalled_transfer_times_out_and_resumes(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "TIMEOUT_SECONDS", (20, 0.5))
    server.script = [{"cut": 10, "stall": True}]
    assert download(server.source, tmp_path).read_bytes() == BODY
    assert len(server.ranges) > 1


@pytest.mark.parametrize(
    ("quirks", "cause", "requests"),
    [
        ({"status": 404}, "answered 404", 1),
        ({"status": 503}, "answered 503", MAX_ATTEMPTS_WITHOUT_PROGRESS),
        ({"cut": 10, "headers": {}}, "connection broke", MAX_ATTEMPTS_WITHOUT_PROGRESS),
        ({"cut": 10, "ignore_range": True}, "connection broke", MAX_ATTEMPTS_WITHOUT_PROGRESS + 1),
        ({"body": b"\n<!DOCTYPE html><title>Dropbox - File Deleted</title>"}, "web page", 1),
        ({"body": b""}, "empty", 1),
        ({"status": 302, "headers": {"Location": "/a"}, "body": b""}, "TooManyRedirects", 31),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_no_file(server, tmp_path, quirks, cause, requests):
    server.always = quirks
    assert cause in refusal(server.source, tmp_path)
    assert len(server.ranges) == requests
    assert not (tmp_path / server.source.name).exists()


def test_a_web_page_does_not_cost_the_partial_file(server, tmp_path):
    leave_a_partial_file(server, tmp_path)
    server.script = [{"body": b"<html>Too much traffic today</html>"}]
    assert "web page" in refusal(server.source, tmp_path)
    assert download(server.source, tmp_path).read_bytes() == BODY
    assert server.ranges == ["bytes=5000-"] * 2


def test_an_unreachable_server_is_named_without_the_secrets_in_its_address(server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}/a?signature=secret"
        message = refusal(replace(server.source, url=url), tmp_path)
    assert "127.0.0.1: the server can't be reached" in message
    assert "secret" not in message


def test_the_git_blob_id_is_checked(server, tmp_path):
    source = replace(server.source, git_blob="ce013625030ba8dba906f756967f9e9ca394464a")
    server.script = [{"body": b"hullo\n"}, {"body": b"hello\n"}]
    assert "git blob id" in refusal(source, tmp_path)
    assert download(source, tmp_path).read_bytes() == b"hello\n"
    assert server.ranges == [None, None]


def test_what_was_fetched_before_its_digest_was_known_is_kept_if_it_fits(server, tmp_path):
    leave_a_partial_file(server, tmp_path / "part")
    download(server.source, tmp_path / "whole")
    server.ranges.clear()
    source = replace(server.source, sha256=hashlib.sha256(BODY).hexdigest())
    assert all(download(source, tmp_path / name).read_bytes() == BODY for name in ("part", "whole"))
    assert len(server.ranges) == 1 and server.ranges[0]
    assert "SHA-256" in refusal(replace(source, sha256="0" * 64), tmp_path / "whole")


def test_a_zip_cut_short_without_a_length_is_noticed(server, tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("dialogs.json", BODY)
    source = replace(server.source, name="dialogs.zip")
    server.always, server.script = {"body": packed.getvalue()}, [{"no_length": True, "cut": 5000}]
    assert "not a whole zip" in refusal(source, tmp_path)
    assert download(source, tmp_path).read_bytes() == packed.getvalue()


def test_a_folder_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(ResourceError, match=r"dialogs\.json can't be saved in .*taken"):
        download(server.source, tmp_path / "taken")


def test_two_processes_make_one_download(server, tmp_path):
    server.script = [{"cut": 5000}]  # The pause before the retry keeps the first one busy.
    program = (
        "import pathlib, sys; from viscoref.pipelines.data.download import Source, download; "
        f"download({server.source!r}, pathlib.Path(sys.argv[1]))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", program, tmp_path]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert (tmp_path / server.source.name).read_bytes() == BODY
    assert server.ranges == [None, "bytes=5000-"]


def test_pictures_are_listed_only_when_asked_for():
    text, everything = official_sources({}, False), official_sources({}, True)
    assert (len(text), len({source.name for source in everything})) == (9, 13)
    assert text == [source for source in everything if not source.pictures]
    assert all(bool(source.git_blob) == ("vispro" in source.name) for source in everything)


def test_downloads_can_be_limited_to_named_files():
    wanted = ["val.vispro.1.1.jsonlines", "vd-ref.jsonlines"]
    assert [source.name for source in official_sources({}, only=wanted)] == wanted
    assert official_sources({}, only=[]) == []
    with pytest.raises(SettingsError, match="download_only has the unknown file 'vispro'"):
        official_sources({}, only=["vispro"])


def test_another_address_keeps_the_checksum():
    first, *rest = official_sources({}, False)
    urls = {first.name: "http://127.0.0.1/a", "train2014.zip": "http://127.0.0.1/b"}
    assert official_sources(urls, False) == [replace(first, url="http://127.0.0.1/a"), *rest]


@pytest.mark.parametrize(
    ("urls", "message"),
    [
        ({"train.zip": "http://127.0.0.1/a"}, "unknown file 'train.zip'.*visdial_1.0_train.zip"),
        ({"val2014.zip": "pictures/val2014.zip"}, "address for val2014.zip"),
        ({"val2014.zip": "http://[oops"}, "address for val2014.zip"),
    ],
)
def test_a_bad_override_is_a_settings_error(urls, message):
    with pytest.raises(SettingsError, match=message):
        official_sources(urls, False)
