"""On the real CoreNLP, where `viscoref fetch-corenlp` has been run."""

import subprocess
import sys

import psutil
import pytest
import requests

from tests.models.coref.resolving import made_up
from tests.workspaces import folder_workspace
from viscoref.core.errors import SettingsError
from viscoref.core.settings import AnalyseSettings
from viscoref.english.backends import load_analyser
from viscoref.english.corenlp.jars import fetch, is_fetched
from viscoref.english.corenlp.server import Server
from viscoref.models.coref.baselines.corenlp import predict_with_corenlp, start_server
from viscoref.workspace.doctor import examine

fetched = pytest.mark.skipif(not is_fetched(), reason="needs `viscoref fetch-corenlp`")


@fetched
@pytest.mark.heavy
def test_the_parser_keeps_our_tokens():
    texts = [
        "a man isn\u2019t riding his red bike",
        "",
        "is it (very) sunny",
        "\u200b 1/2 a\x85b",
        "dog " * 100,
    ]
    found = load_analyser(AnalyseSettings(backend="corenlp", stanza_folder=None)).analyse(texts)
    assert found[0].phrases == [(0, 1), (5, 7)] and found[0].tags[5] == "PRP$"
    assert found[1].tokens == [] and found[2].tags[1] == "PRP"
    assert all(len(one.tokens) == len(one.tags) for one in found)


@fetched
@pytest.mark.heavy
def test_a_resolver_links_to_the_caption_and_to_the_pool():
    dialog = made_up("k", "A woman rides a bike .", "Is she old ?", phrases=[(0, 1), (3, 4)])
    with start_server("corenlp_deterministic") as server:
        (found,) = predict_with_corenlp(server, [dialog], "caption", [])
        assert found.predicted_clusters == [[(0, 1), (7, 7)]]
        (found,) = predict_with_corenlp(
            server, [dialog], "pool", [f"{number} cars" for number in range(2, 40)]
        )
        assert found.predicted_clusters == [[(0, 1), (7, 7)]] and len(found.cdd_sentences) == 28


@fetched
def test_the_server_answers_only_its_owner_on_loopback():
    with Server({"annotators": "tokenize"}) as server:
        (java,) = (
            one
            for one in psutil.Process().children()
            if any(link.laddr.port == server.port for link in one.net_connections())
        )
        addresses = {link.laddr.ip for link in java.net_connections() if link.status == psutil.CONN_LISTEN}
        assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
        assert requests.post(f"http://127.0.0.1:{server.port}/", "a dog", timeout=30).status_code == 404
    assert not java.is_running()


@fetched
@pytest.mark.slow
def test_the_server_ends_with_a_killed_owner():
    program = (
        "from viscoref.english.corenlp.server import Server; kept = Server({}); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        owner.stdout.readline()
        (java,) = (one for one in psutil.Process(owner.pid).children() if one.name() == "java")
        owner.kill()
    java.wait(60)
    assert not java.is_running()


def test_what_is_missing_is_named_before_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CORENLP_HOME", str(tmp_path / "jars"))
    workspace = folder_workspace(tmp_path / "workspace", run={"coref": ["deep_rl"]})
    (finding,) = (one for one in examine(workspace) if one.check == "corenlp")
    assert finding.status == "error" and "viscoref fetch-corenlp" in finding.message
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SettingsError, match="needs Maven"):
        fetch()
