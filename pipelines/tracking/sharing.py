"""What may leave a workspace, in an export or for MLflow: no text of the user's own, and no local path."""

import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, write_json
from viscoref.core.model_info import BANK_FILE, INFO_FILE, MATCHER_FOLDER, TRAINING_FILE
from viscoref.core.progress import warn

_LOCAL_PATH = re.compile(r"/|~|\.\.?[/\\]|[A-Za-z]:[/\\]")
# A model's folder doesn't hold what these settings name, so it can't work without them.
_LOADED_AT_USE = {"model", "weights", "picture_encoder", "box_finder", "stanza_folder"}


def without_paths(values: Mapping[str, Any], but: Collection[str] = ()) -> dict[str, Any]:
    """Nested settings, with only the last name of each local path."""

    def cut(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return without_paths(value, but)
        is_path = isinstance(value, str) and name not in but and _LOCAL_PATH.match(value)
        return f".../{PureWindowsPath(value).name}" if is_path else value

    return {name: cut(name, value) for name, value in values.items()}


def copy_to_share(folder: Path, target: Path) -> None:
    try:
        # copyfile leaves out the rights, because DVC's files may be read-only.
        shutil.copytree(folder, target, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".*"))
    except shutil.Error as error:
        source, _, cause = error.args[0][0]
        raise InputError(
            f"{source} can't be copied ({cause}); check its rights and the free space"
        ) from error
    make_shareable(target)


def make_shareable(copy: Path) -> None:
    for path in list(copy.rglob(INFO_FILE)):  # a ranker may hold a resolver
        info = read_json(path)
        shared = info if info["synthetic"] else _without_own_text(path.parent, info)
        _replace(path, _without_needless_paths(path.parent, shared))
    for path in list(copy.rglob(TRAINING_FILE)):
        _replace(path, without_paths(read_json(path)))


def _without_own_text(folder: Path, info: dict[str, Any]) -> dict[str, Any]:
    (folder / BANK_FILE).unlink(missing_ok=True)
    has_words = info.get("guessed_words") or (folder / MATCHER_FOLDER).exists()
    if has_words and not info.get("has_published_words"):
        warn(
            "an earlier release made this model's list of words, which can't be left out, and may have words "
            "of your own dialogs; train it again before you share it"
        )
    if info["task"] == "coref":
        return info | {"negatives": info["negatives"][: info.get("published_negatives", 0)]}
    return info


def _without_needless_paths(folder: Path, info: dict[str, Any]) -> dict[str, Any]:
    needed = _LOADED_AT_USE if (folder / "encoder").is_dir() else {*_LOADED_AT_USE, "encoder"}
    shared = without_paths(info, but=needed)
    if shared != without_paths(info):
        warn(f"the model loads other models from folders of this machine, whose paths stay in {INFO_FILE}")
    return shared


def _replace(path: Path, values: dict[str, Any]) -> None:
    if values != read_json(path):
        write_json(path, values)
