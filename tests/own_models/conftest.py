import shutil
import sys

import pytest

from tests.models.tiny import save_tiny_bert
from tests.own_models.manual import follow_the_manual
from viscoref.core.paths import Workspace
from viscoref.workspace.creating import create_workspace


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    root = create_workspace(tmp_path_factory.mktemp("template"), "demo", None).root
    return follow_the_manual(root, save_tiny_bert(tmp_path_factory.mktemp("bert")))


@pytest.fixture(autouse=True)
def nothing_imported_or_allowed(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("VISCOREF_ALLOW_CODE", "")
    yield
    for name in [one for one in sys.modules if one.startswith("my_")]:
        del sys.modules[name]


@pytest.fixture
def workspace(tmp_path, template, monkeypatch):
    """The current folder, in which the manual's steps have been followed."""
    root = shutil.copytree(template.root, tmp_path / "workspace")
    monkeypatch.chdir(root)
    return Workspace.at(root)
