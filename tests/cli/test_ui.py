"""`viscoref ui`, and MLflow's comparison page in headless Chromium."""

import json
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import pytest
import requests
from mlflow import MlflowClient
from selenium.webdriver.support.wait import WebDriverWait

from tests.chromium import browser as browser
from tests.cli.running import run_command
from tests.workspaces import SCRIPTS, folder_workspace, viscoref


@pytest.fixture(scope="module")
def port(tiny_run):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(SCRIPTS, "viscoref"), "ui", "--port", str(port)]
    with subprocess.Popen(command, cwd=tiny_run.root, stderr=subprocess.DEVNULL) as server:
        try:
            while not answers(port):
                assert server.poll() is None
                time.sleep(0.5)
            yield port
        finally:
            server.terminate()


def get(port, path):
    session = requests.Session()
    session.trust_env = False
    return session.get(f"http://127.0.0.1:{port}/{path}", timeout=120)


def answers(port):
    try:
        return get(port, "health").ok
    except requests.ConnectionError:
        return False


def test_it_serves_the_runs_on_loopback(port):
    found = get(port, "api/2.0/mlflow/experiments/search?max_results=9").json()["experiments"]
    assert {one["name"] for one in found} >= {"viscoref-coref", "viscoref-dialog"}


def test_a_port_that_is_taken_is_refused(tiny_run, port):
    assert "--port" in viscoref(tiny_run.root, "ui", "--port", port, status=1).stderr


def test_the_comparison_page_sets_the_model_beside_its_baseline(tiny_run, port, browser):
    client = MlflowClient(tiny_run.tracking_uri)
    experiment = client.get_experiment_by_name("viscoref-dialog").experiment_id
    runs = client.search_runs([experiment])
    chosen, experiments = (
        quote(json.dumps(ids)) for ids in ([run.info.run_id for run in runs], [experiment])
    )
    browser.get(f"http://127.0.0.1:{port}/#/compare-runs?runs={chosen}&experiments={experiments}")

    def page():
        return browser.find_element("tag name", "body").get_attribute("textContent")

    # The plot opens on the first metric that both runs have, and its axis ends at their two values.
    values = [f"{run.data.metrics['score']:.5f}" for run in runs]
    WebDriverWait(browser, 120).until(lambda _: all(value in page() for value in values))
    assert len(values) == 2
    assert all(text in page() for text in ("score/mrr", "main, seed 0", "answer frequency (synthetic)"))


@pytest.mark.parametrize("command", [["ui"], ["export", "out"]])
def test_the_password_in_a_servers_address_is_never_printed(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(folder_workspace(tmp_path).root)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{refusing.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:s3cret@{server}")
        _, out, err = run_command(capsys, *command)
    assert f"http://{server}" in out + err and "s3cret" not in out + err
