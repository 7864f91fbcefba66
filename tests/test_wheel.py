import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
SOURCE = ("viscoref", "models", "pipelines", "stages")


def test_the_wheel_has_one_name_every_source_file_and_makes_a_workspace(tmp_path):
    left_out = shutil.ignore_patterns(
        ".git", ".venv", ".viscoref", "*cache*", "*.egg-info", "build", "outputs"
    )
    copy = shutil.copytree(CHECKOUT, tmp_path / "copy", ignore=left_out, symlinks=True)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
        cwd=copy,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(copy.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}

    files = [path.relative_to(copy).as_posix() for folder in SOURCE for path in (copy / folder).rglob("*.*")]
    expected = {"viscoref/" + name.removeprefix("viscoref/") for name in files}
    assert {name for name in names if not name.startswith("viscoref/_template/")} == expected

    (tmp_path / "site" / "viscoref" / "_template" / "data" / "README.md").write_text("from the wheel")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(
        [sys.executable, "-m", "viscoref", "init", "new"], cwd=tmp_path, env=environment, check=True
    )
    assert (tmp_path / "new" / "data" / "README.md").read_text() == "from the wheel"
    assert (tmp_path / "new" / "params.yaml").read_text() == (CHECKOUT / "params.yaml").read_text()
