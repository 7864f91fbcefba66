"""manifest.json, in each stage's output: the version of the folder's format, a digest and the counts."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import folder_digest, write_json

MANIFEST_FILE = "manifest.json"
_FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    digest: str  # of the folder's other files
    synthetic: bool
    summary: dict[str, Any]


def write_manifest(folder: Path, synthetic: bool, summary: dict[str, Any]) -> None:
    (folder / MANIFEST_FILE).unlink(missing_ok=True)
    write_json(
        folder / MANIFEST_FILE,
        {"format": _FORMAT, **asdict(Manifest(folder_digest(folder), synthetic, summary))},
    )


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    try:
        values = json.loads(path.read_bytes())
        if values["format"] != _FORMAT:
            raise InputError(f"{path} has format {values['format']}, from a later release; upgrade viscoref")
        return Manifest(values["digest"], values["synthetic"], values["summary"])
    except FileNotFoundError as error:
        raise InputError(f"{folder} has not been made; run `viscoref run`") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged; `dvc checkout --force dvc.yaml` restores it") from error
