import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.models.coref.test_pointer import network
from tests.own_models.manual import ranker_info
from viscoref.models.dialog.own import OwnRanker
from viscoref.pipelines.tracking.packaging import save_packaged

UV = Path(sys.executable).with_name("uv")
LOCK = Path(__file__).parents[2] / "requirements.lock"
PREDICT = """
import sys, mlflow.pyfunc, transformers
from transformers.utils import requires_backends
requires_backends(transformers.SiglipTokenizer, ["sentencepiece", "protobuf"])
row = {"caption": "A man has a dog.", "turns": ["Is it wet?"]}
ranker, resolver = map(mlflow.pyfunc.load_model, sys.argv[1:])
print(len(ranker.predict([row | {"options": ["yes", "no"]}])["answers"][0]))
print(resolver.predict([row])["pronouns"][0][0]["text"])
"""


@pytest.mark.slow
def test_registered_models_load_with_only_their_requirements_and_carried_code(workspace, tmp_path):
    (workspace.root / "my_tools").mkdir()
    (workspace.root / "my_tools" / "__init__.py").write_text("import tabulate\n")
    (workspace.root / "my_tools" / "dialogs.txt").write_text("private")
    with (workspace.root / "my_ranker.py").open("a") as code:
        code.write("import my_tools\n")
    OwnRanker.untrained(ranker_info(workspace)).save(tmp_path / "own")
    network(Path(workspace.settings.train_coref.encoder)).save(tmp_path / "pointer")
    packaged = [tmp_path / "ranker", tmp_path / "resolver"]
    for name, target in zip(("own", "pointer"), packaged, strict=True):
        save_packaged(tmp_path / name, target, "")
    assert not list(packaged[0].rglob("dialogs.txt"))

    venv, environment = tmp_path / "venv", os.environ | {"UV_SYSTEM_CERTS": "1", "VISCOREF_ALLOW_CODE": ""}
    wanted = ["--requirement", packaged[0] / "requirements.txt", "--constraint", LOCK]
    for command in (
        [UV, "venv", "--python", sys.executable, venv],
        [UV, "pip", "install", "--python", venv, *wanted],
        [venv / "bin" / "python", "-I", "-c", PREDICT, *packaged],
    ):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert done.stdout.split() == ["2", "it"]
