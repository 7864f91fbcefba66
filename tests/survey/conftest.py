import json

import pytest
from typer.testing import CliRunner

from tests.chromium import browser as browser
from tests.survey.simulated import write_visdial
from viscoref.cli.main import app
from viscoref.survey.keys import read_keys


@pytest.fixture
def viscoref(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, as_json=True):
        words = [*map(str, arguments), *["--json"] * as_json]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if as_json else result.stdout

    return run


@pytest.fixture
def key(viscoref, tmp_path):
    """Of three surveys, on 24 pronouns of six dialogs."""
    viscoref("survey", write_visdial(tmp_path / "dialogs.json"))
    return read_keys(tmp_path / "surveys")
