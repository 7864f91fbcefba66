"""The real server, before a model that keeps a dialog until it is told to let go."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from http.client import HTTPConnection

import pytest

from viscoref import Resolution
from viscoref.api import traffic
from viscoref.api.server import http_server
from viscoref.cli.ports import listen_on

SHORT, LONG = {"turns": ["Is it red?"]}, {"turns": ["Wait. " * 3000] * 5}


class HeldServer:
    def __init__(self, listener):
        self.address, self.held, self.let_go = (
            listener.getsockname(),
            threading.Semaphore(0),
            threading.Event(),
        )
        self.callers = ThreadPoolExecutor(8)

    def resolve(self, dialog, rewriting):
        if dialog.turns[0].text.startswith("Wait"):
            self.held.release()
            assert self.let_go.wait(60)
        return Resolution([], [turn.text for turn in dialog.turns])

    def post(self, body):
        connection = HTTPConnection(*self.address, timeout=60)
        try:
            connection.request("POST", "/resolve", json.dumps(body))
            with connection.getresponse() as reply:
                return reply.status, json.load(reply)
        finally:
            connection.close()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with listen_on(0) as listener:
        held = HeldServer(listener)
        running = http_server({"resolve": held.resolve}, "127.0.0.1", None)
        done = held.callers.submit(running.run, [listener])
        yield held
        held.let_go.set()
        running.should_exit = True
        done.result()


def test_long_dialogs_neither_hold_up_a_short_one_nor_fill_its_queue(server, monkeypatch):
    monkeypatch.setitem(traffic._MOST_REQUESTS, 16 << 10, 3)
    calls = [server.callers.submit(server.post, LONG) for _ in range(4)]
    assert next(as_completed(calls)).result() == (503, {"error": "the server is busy; send this again later"})
    assert server.held.acquire(timeout=60) and server.held.acquire(timeout=60)
    assert server.post(SHORT)[1]["standalone"] == "Is it red?"
    server.let_go.set()
    assert sorted(call.result()[0] for call in calls) == [200, 200, 200, 503]
    assert server.post(LONG)[0] == 200


def test_a_long_list_lets_other_callers_in_between(server):
    call = server.callers.submit(server.post, [{"turns": ["Wait"]}, SHORT] * 10)
    assert server.held.acquire(timeout=60) and server.post(SHORT)[0] == 200
    server.let_go.set()
    assert [one["id"] for one in call.result()[1]] == list(range(1, 21))


@pytest.mark.parametrize(
    ("sent", "reply"),
    [
        (b"", b""),
        (b"POST /resolve HTTP/1.1\r\nHost: localhost\r\nContent-", b""),
        (b"POST /resolve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n[", b"HTTP/1.1 408"),
    ],
    ids=["nothing", "headers", "body"],
)
def test_a_stalled_sender_is_cut_off(server, monkeypatch, sent, reply):
    assert server.post(SHORT)[0] == 200
    monkeypatch.setattr(traffic, "STALL_SECONDS", 0.2)
    with socket.create_connection(server.address, 60) as connection, connection.makefile("rb") as stream:
        connection.sendall(sent)
        assert stream.read()[:12] == reply
