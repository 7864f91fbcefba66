import base64
import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict

import pytest
import requests

from tests.cli.running import run_command
from tests.rounding import rounded
from tests.workspaces import folder_workspace
from viscoref import Dialog, Ranker, Resolver
from viscoref.report.serving_page import serving_page

pytestmark = pytest.mark.heavy
TURNS = ["Q: Who has a dog?", "A: A man. He is near it.", "Q: Is his dog old?"]


@contextmanager
def serving(folder, *options):
    command = [sys.executable, "-m", "viscoref", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[1].rpartition("/")[0]

            def ask(route, method="POST", **content):
                with requests.Session() as session:
                    session.trust_env = False  # no proxy
                    return session.request(method, address + route, timeout=600, **content)

            yield ask
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
        finally:
            process.kill()


@pytest.fixture(scope="module")
def ask(tmp_path_factory, resolver_folder, ranker_folder):
    with serving(
        tmp_path_factory.mktemp("empty"), "--model", ranker_folder, "--model", resolver_folder
    ) as ask:
        yield ask


def test_both_routes_give_what_the_python_calls_give(ask, resolver_folder, ranker_folder):
    record, dialog = {"id": "a", "turns": TURNS}, Dialog(TURNS)
    expected = asdict(Resolver(resolver_folder).resolve(dialog))
    assert ask("/resolve", json=record).json() == rounded({"id": "a", **expected})
    expected = asdict(Ranker(ranker_folder).answer(dialog))
    assert ask("/answer", json=record).json() == rounded({"id": "a", **expected})
    assert ask("/health", "GET").json()["routes"] == ["/resolve", "/answer"]


def test_each_dialog_of_a_batch_is_answered_on_its_own(ask):
    rounds = [{"question": TURNS[0][3:], "answer": TURNS[1][3:]}, {"question": TURNS[2][3:]}]
    messages = [{"role": "user" if turn[0] == "Q" else "assistant", "content": turn[3:]} for turn in TURNS]
    batch = [
        {"turns": TURNS},
        {"id": "\ud83d", "turns": [None]},
        None,
        {"turns": rounds},
        {"messages": messages},
    ]
    reply = ask("/resolve", json=batch)
    plain, null, nothing, *others = reply.json()
    assert reply.status_code == 200 and [one["id"] for one in reply.json()] == [1, "\ud83d", 3, 4, 5]
    assert "None is not a turn" in null["error"] and "no list of turns" in nothing["error"]
    assert plain["pronouns"] and all(one | {"id": 1} == plain for one in others)


def test_a_request_takes_the_commands_options_in_its_address_or_its_body(ask, resolver_folder):
    record = {"id": "a", "turns": TURNS}
    usual = ask("/resolve", json=record).json()
    for name, value in {"last_turn_only": True, "min_confidence": 1}.items():
        expected = {"id": "a", **asdict(Resolver(resolver_folder, **{name: value}).resolve(Dialog(TURNS)))}
        forms = [{name: value}, {name.replace("_", "-"): value}, {"options": {name: value}}, {}]
        replies = ask("/resolve", json=[record | one for one in forms]).json()
        assert replies == rounded([expected] * 3 + [usual]) and replies[0]["pronouns"] != usual["pronouns"]
        assert ask("/resolve", params={name: value}, json=record).json() == rounded(expected)
    odd = {"ticket": "a", "lines": TURNS, "image": "a.jpg"}
    assert ask("/resolve?key=id=ticket&key=turns=lines&no_pictures=true", json=odd).json() == usual
    assert (
        ask("/resolve", json=odd | {"keys": {"id": "ticket", "turns": "lines"}, "pictures": False}).json()
        == usual
    )


def test_a_result_is_the_same_beside_other_requests(ask):
    records = [{"turns": TURNS * (1 + number % 3)} for number in range(10)]
    alone = [ask("/resolve", json=record).json() for record in records]
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(lambda record: ask("/resolve", json=record).json(), records)) == alone


def test_a_picture_is_a_data_uri_and_never_a_file(ask, cat_photo):
    uri = "data:image/jpeg;base64," + base64.b64encode(cat_photo.read_bytes()).decode()
    batch = [
        {"turns": TURNS, "image": one} for one in (None, uri, str(cat_photo), "http://127.0.0.1:9/a.jpg")
    ]
    blind, seeing, path, address = ask("/answer", json=batch).json()
    assert seeing["answers"] != blind["answers"]
    assert "opens no files" in path["error"] and "never fetched" in address["error"]
    assert all(one["answers"] == blind["answers"] for one in ask("/answer?pictures=false", json=batch).json())


def test_a_warning_goes_to_its_own_dialog_when_requests_overlap(ask):
    records = [{"turns": TURNS} | ({"thumbnail": "a.jpg"} if number % 2 else {}) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda record: ask("/resolve", json=record).json(), records))
    assert [len(one.get("warnings", [])) for one in replies] == [0, 1] * 4
    assert replies[1]["warnings"][0].startswith("nothing is read from the key 'thumbnail'")


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/resolve", b'{"turns": ["Is it', 400, "not valid JSON"),
        ("/resolve", b"", 400, "not valid JSON"),
        ("/resolve", b"[" * 100_000, 400, "not valid JSON"),
        ("/resolve", b'{"turns": "Is it red?"}', 400, "no list of turns"),
        ("/answer", b'{"caption": "A dog", "turns": []}', 400, "question"),
        ("/resolve?picture=no", b"[]", 400, "'picture' is no option"),
        ("/resolve?min_confidence=2", b"[]", 400, "from 0 to 1"),
        ("/resolve?key=text", b"[]", 400, "has no '='"),
        ("/resolve", b'{"turns": ["Hi"], "last_turn_only": "maybe"}', 400, "valid boolean"),
        ("/resolve", b'{"turns": ["Hi"], "min_confidense": 1}', 400, "'min_confidense' is no option"),
        ("/answer", b'{"turns": ["Is it?"], "last_turn_only": true}', 400, "no option of this route"),
        ("/invocations", b"[]", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused_with_its_cause(ask, route, body, status, cause):
    reply = ask(route, data=body)
    assert reply.status_code == status and cause in reply.json()["error"]


def test_too_large_a_request_and_another_hosts_name_are_refused(ask):
    assert ask("/resolve", data=b" " * ((64 << 20) + 1)).status_code == 413
    assert ask("/health", "GET", headers={"Host": "example.invalid"}).status_code == 400


def test_a_workspace_with_no_model_serves_the_ready_resolver_under_a_token(tmp_path, monkeypatch):
    folder_workspace(tmp_path)
    monkeypatch.setenv("VISCOREF_TOKEN", "sesame")
    with serving(tmp_path, "--host", "localhost") as ask:
        for headers in ({}, {"Authorization": "Bearer sésame"}, {"Authorization": "Basic sesame"}):
            assert ask("/resolve", json={"turns": TURNS}, headers=headers).status_code == 401
        headers = {"Authorization": "Bearer sesame", "Host": "example.invalid"}
        assert ask("/resolve", json={"turns": TURNS}, headers=headers).json()["pronouns"]
        assert ask("/health", "GET").json()["routes"] == ["/resolve", "/answer"]
        assert ask("/", "GET").text == serving_page()
    assert not (tmp_path / ".viscoref" / "mlflow").exists()


def test_a_missing_detector_is_the_servers_fault_and_costs_no_other_dialog(
    capfd, tmp_path, ranker_folder, cat_photo
):
    model = shutil.copytree(ranker_folder, tmp_path / "model")
    info = json.loads((model / "model.json").read_text())
    info["detect"]["model"] = str(tmp_path)
    (model / "model.json").write_text(json.dumps(info))
    uri = "data:image/jpeg;base64," + base64.b64encode(cat_photo.read_bytes()).decode()
    pictured = {"id": "a", "turns": TURNS, "image": uri}
    with serving(tmp_path, "--model", model) as ask:
        alone = ask("/answer", json=pictured)
        failed, answered = ask("/answer", json=[pictured, {"turns": TURNS}]).json()
    assert alone.status_code == 503 and alone.json() == failed and "has no config.json" in failed["error"]
    assert answered["answers"]
    assert "synthetic demo corpus" in capfd.readouterr().err


def test_what_keeps_it_from_starting_is_named(capsys, tmp_path, monkeypatch, resolver_folder):
    monkeypatch.chdir(folder_workspace(tmp_path).root)
    twice = ["--model", resolver_folder] * 2
    assert "two models of one kind" in run_command(capsys, "serve", "--port", 0, *twice).error
    # The port is taken, so nothing would listen beyond loopback even if the token weren't asked for.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for host, cause in {"0.0.0.0": "set VISCOREF_TOKEN", "": "no IP address"}.items():
            assert (
                cause in run_command(capsys, "serve", "--port", taken.getsockname()[1], "--host", host).error
            )
        assert "choose another" in run_command(capsys, "serve", "--port", taken.getsockname()[1]).error
