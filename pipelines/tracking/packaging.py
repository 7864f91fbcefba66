"""A model folder as an MLflow model, which carries viscoref's code and so loads where it isn't installed."""

import re
import shutil
import tempfile
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType, Array, DataType, Object, Property

from viscoref.core.files import read_json
from viscoref.core.model_info import INFO_FILE
from viscoref.core.own_code import code_root, imported_names, own_code_paths
from viscoref.core.settings import Task, is_import_path
from viscoref.core.version import __version__
from viscoref.pipelines.tracking.model_card import PACKAGED_CARD_FILE
from viscoref.pipelines.tracking.sharing import copy_to_share, without_paths

# What prediction imports, which is neither Ray, Beam nor DVC.
_LIBRARIES = (
    *("filelock", "huggingface-hub", "ijson", "joblib", "mlflow", "numpy", "onnx", "onnxruntime", "pandas"),
    *("pillow", "psutil", "pyarrow", "pydantic", "python-dateutil", "rich", "ruamel.yaml", "safetensors"),
    *("scikit-learn", "scipy", "sentencepiece", "textblob", "timm", "tokenizers", "torch", "torchvision"),
    *("jinja2", "transformers"),
)
_EXAMPLE = {"caption": "A man walks his dog.", "turns": ["Is he old?", "No.", "What color is it?"]}
_EXAMPLE_OPTIONS = ["brown", "yes", "two"]


def save_packaged(folder: Path, target: Path, card: str) -> None:
    info = read_json(folder / INFO_FILE)
    task = info["task"]
    libraries = [*_LIBRARIES, *["stanza"] * (info.get("analyse", {}).get("backend") in ("stanza", "corenlp"))]
    with tempfile.TemporaryDirectory() as scratch:
        shared = Path(scratch, "model", folder.name)
        copy_to_share(folder, shared)
        own_code, own_libraries = _copy_of_own_code(folder, Path(scratch, "own"))
        libraries = sorted({*libraries, *own_libraries})
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(_source("") / "api" / "served.py"),
            artifacts={"model": str(shared)},
            code_paths=[str(_copy_of_package(Path(scratch))), *map(str, own_code)],
            signature=_signature(task),
            input_example=pd.DataFrame(
                [_EXAMPLE | ({"options": _EXAMPLE_OPTIONS} if task == "dialog" else {})]
            ),
            # A build's suffix, as in torch's "+cpu", is not on the package index.
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
            metadata={"format": 1, "task": task, "viscoref": __version__, "synthetic": info["synthetic"]},
        )
    # MLflow notes where on this machine each part came from, and loads by the last names alone.
    described = Model.load(target)
    described.flavors = without_paths(described.flavors)
    described.save(target / "MLmodel")
    (target / PACKAGED_CARD_FILE).write_text(card, encoding="utf-8")


def _source(package: str) -> Path:
    spec = find_spec(f"viscoref.{package}".rstrip("."))
    assert spec and spec.origin
    return Path(spec.origin).parent


def _copy_of_package(scratch: Path) -> Path:
    """Copy the code under `viscoref`, because a top-level `models` could collide with the user's own."""
    for package in ("", "models", "pipelines"):
        shutil.copytree(
            _source(package),
            scratch / "viscoref" / package,
            ignore=shutil.ignore_patterns("__pycache__", "chats", "ready"),
            dirs_exist_ok=True,
        )
    return scratch / "viscoref"


def _copy_of_own_code(folder: Path, target: Path) -> tuple[list[Path], set[str]]:
    """The modules of a researcher's own system, without data beside them, and the libraries they import."""
    named = (read_json(info)["settings"].get("system", "") for info in folder.rglob(INFO_FILE))
    if not (systems := set(filter(is_import_path, named))):
        return [], set()
    root, imported = code_root(), {re.split("[.:]", system)[0] for system in systems}
    paths = {path for system in systems for path in own_code_paths(system, root)}
    for file in (one for path in paths for one in (path.rglob("*.py") if path.is_dir() else [path])):
        (copy := target / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        imported.update(imported_names(file))
    imported -= {"viscoref", *(path.stem for path in paths)}
    libraries = {one for name, found in packages_distributions().items() if name in imported for one in found}
    return [target / path.name for path in paths], libraries


def _signature(task: Task) -> ModelSignature:
    text, whole, real = DataType.string, DataType.long, DataType.double
    # Told to expect strings, MLflow turns any item into one, so that a malformed turn couldn't be refused.
    unconverted = Array(AnyType())
    inputs = [
        ColSpec(unconverted, "turns"),
        ColSpec(text, "caption", required=False),
        ColSpec(text, "picture", required=False),
    ]
    if task == "dialog":
        inputs.append(ColSpec(unconverted, "options", required=False))
        answer = _object(text=text, probability=real)
        outputs = [ColSpec(whole, "turn"), ColSpec(text, "question"), ColSpec(Array(answer), "answers")]
    else:
        seen = _object(label=text, box=Array(whole), score=real, picture=whole)
        mention = {"turn": whole, "start": whole, "end": whole, "text": text, "objects": Array(seen)}
        pronoun = _object(
            **mention,
            type=text,
            antecedents=Array(_object(**mention)),
            object=seen,
            confidence=real,
            unchanged=text,
            name=text,
            named_from=text,
        )
        outputs = [
            ColSpec(Array(pronoun), "pronouns"),
            ColSpec(Array(text), "rewritten"),
            ColSpec(text, "standalone"),
            ColSpec(Array(text), "picture_errors"),
        ]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


def _object(**types: Any) -> Object:
    return Object(
        [
            Property(name, kind, required=name not in ("object", "unchanged", "name", "named_from"))
            for name, kind in types.items()
        ]
    )
