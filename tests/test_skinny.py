"""viscoref-skinny, installed as a user would. With uv's cache, its libraries are only linked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.models.coref.test_pointer import network
from tests.models.tiny import save_tiny_bert

CHECKOUT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.slow
def test_from_a_git_url_it_has_all_the_code_resolves_and_explains_what_it_lacks(tmp_path, monkeypatch):
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "outputs", "shared")
    copy = shutil.copytree(CHECKOUT, tmp_path / "copy", ignore=left_out)
    for words in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m all"):
        run("git", *words.split(), cwd=copy, check=True)
    venv, address = tmp_path / "venv", f"git+{copy.as_uri()}#subdirectory=infra/skinny"
    run(UV, "venv", "--python", sys.executable, venv, check=True)
    options = ["--python", venv, "--constraint", CHECKOUT / "requirements.lock"]
    done = run(UV, "pip", "install", *options, address, env=os.environ | {"UV_SYSTEM_CERTS": "1"})
    assert done.returncode == 0, done.stderr

    [site] = venv.glob("lib/*/site-packages")
    assert not any((site / name).exists() for name in ("apache_beam", "dvc", "mlflow", "ray"))
    ready = [path.relative_to(copy) for path in copy.glob("viscoref/ready/*/*")]
    assert ready and all((site / path).is_file() for path in ready)

    network(save_tiny_bert(tmp_path / "bert")).save(tmp_path / "model")
    (tmp_path / "chat.txt").write_text("User: The man.\nAssistant: Is he wet?")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    command = venv / "bin" / "viscoref"
    done = run(command, "resolve", "chat.txt", "--model", "model", "--json", "--page", "chat.html")
    assert '"text": "he"' in done.stdout, done.stderr
    assert "function dialogCard" in Path("chat.html").read_text(encoding="utf-8")
    for words in ("run", "init new", f"resolve chat.txt --model {tmp_path.as_uri()}"):
        done = run(command, *words.split())
        assert done.returncode == 1 and done.stderr.count("\n") == 1 and "viscoref-skinny only" in done.stderr
