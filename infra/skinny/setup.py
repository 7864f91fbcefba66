"""viscoref-skinny: viscoref's code and ready resolvers, with only the libraries that resolving needs.

All else comes from viscoref's own pyproject.toml, so build it in a checkout: `python -m build --wheel`.
"""

import re
import runpy
import tomllib
from pathlib import Path

from setuptools import setup

ROOT = Path("../..")
LIBRARIES = {
    *("filelock", "huggingface-hub", "ijson", "joblib", "numpy", "onnx", "onnxruntime", "openpyxl", "pillow"),
    *("psutil", "pyarrow", "pydantic", "python-dateutil", "rich", "ruamel.yaml", "safetensors", "scipy"),
    *("starlette", "textblob", "timm", "tokenizers", "torch", "torchvision", "transformers", "typer"),
    *("jinja2", "sentencepiece", "typing-extensions", "uvicorn"),
}

whole = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
project, layout = whole["project"], whole["tool"]["setuptools"]
requirements = {re.split(r"[<>=\[]", one)[0]: one for one in project["dependencies"]}

setup(
    name="viscoref-skinny",
    version=runpy.run_path(str(ROOT / "viscoref/core/version.py"))["__version__"],
    description="viscoref's pronoun resolver, without its training pipeline",
    license_expression=project["license"],
    python_requires=project["requires-python"],
    install_requires=[requirements[name] for name in sorted(LIBRARIES)],
    entry_points={"console_scripts": [f"{name} = {call}" for name, call in project["scripts"].items()]},
    packages=layout["packages"],
    package_dir={name: (ROOT / folder).as_posix() for name, folder in layout["package-dir"].items()},
    # Here, every package is "" and not "*".
    package_data={name.strip("*"): patterns for name, patterns in layout["package-data"].items()},
)
