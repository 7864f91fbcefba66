"""Put the checkout's DAG and settings into the wheel, so that `viscoref init` needs no second copy."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

WORKSPACE_FILES = [
    "dvc.yaml",
    "params.yaml",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "data/README.md",
]


class BuildWithWorkspaceFiles(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        for name in WORKSPACE_FILES:
            target = Path(self.build_lib, "viscoref", "_template", name)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(Path(name).read_bytes())


setup(cmdclass={"build_py": BuildWithWorkspaceFiles})
