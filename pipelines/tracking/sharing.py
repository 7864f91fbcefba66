"""What may leave a workspace, in an export or for MLflow: no text of the user's own, and no local path."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, users_path, write_json
from viscoref.core.model_info import BANK_FILE, INFO_FILE, MATCHER_FOLDER, TRAINING_FILE
from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.core.settings import carried_path

_CLITICS = {"n", "nt", "na", "ta", "not", "me", "s", "m", "d", "re", "ve", "ll"}
_LOCAL_PATH = re.compile(r"/|~|\.\.?[/\\]|[A-Za-z]:[/\\]")
# Of a pretrained model's folder, only these are loaded. The rest may be anything of the user's.
_PRETRAINED_FILES = (
    *("config.json", "*processor_config.json", "generation_config.json", "chat_template.*"),
    *("model*.safetensors*", "pytorch_model*.bin*", "tokenizer*", "vocab.*", "merges.txt", "*piece*.model"),
    *("special_tokens_map.json", "added_tokens.json", "resources.json", "en/*/*.pt"),  # the last are Stanza's
)


def without_paths(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings, with only the last name of each local path."""

    def cut(value: Any) -> Any:
        if isinstance(value, Mapping):
            return without_paths(value)
        is_path = isinstance(value, str) and _LOCAL_PATH.match(value)
        return f".../{PureWindowsPath(value).name}" if is_path else value

    return {name: cut(value) for name, value in values.items()}


def copy_to_share(folder: Path, target: Path) -> None:
    # copyfile leaves out the rights, because DVC's files may be read-only.
    shutil.copytree(folder, target, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".*"))
    make_shareable(target)


def make_shareable(copy: Path) -> None:
    for path in list(copy.rglob(INFO_FILE)):  # a ranker may hold a resolver
        # A demo's model too, because the user's files join the demo corpus.
        shared = _without_own_text(path.parent, read_json(path))
        _replace(path, without_paths(_with_local_models_carried(path.parent, shared)))
    for path in list(copy.rglob(TRAINING_FILE)):
        _replace(path, without_paths(read_json(path)))


def _without_own_text(folder: Path, info: dict[str, Any]) -> dict[str, Any]:
    (folder / BANK_FILE).unlink(missing_ok=True)
    if not info.get("has_published_words"):
        matcher = folder / MATCHER_FOLDER / "matcher.json"
        _require_published(read_json(matcher)["words"] if matcher.exists() else info.get("guessed_words", []))
    if info["task"] == "coref":
        return info | {"negatives": info["negatives"][: info.get("published_negatives", 0)]}
    return info


def _require_published(words: list[str]) -> None:
    """An earlier release listed the words of all training dialogs, and the weights can't do without them."""
    if not words:
        return
    from viscoref.pipelines.data.published import published_dialogs

    workspace = Workspace.nearest()
    dialogs = published_dialogs(workspace.output("ingest")) if workspace else ()
    text = " ".join(turn for one in dialogs for turn in (one.caption, *one.turns)).lower()
    unlisted = set(re.findall(r"\w+", " ".join(words).lower())) - set(re.findall(r"\w+", text))
    # A tokeniser makes words such as "gon" and "should" out of "gonna" and "shouldn't".
    if not all(re.search(rf"\b{one}(?:n'?t|na|ta|not|me)\b", text) or one in _CLITICS for one in unlisted):
        raise InputError(
            "this model is from an earlier release, and lists words that may be from your own dialogs; share "
            "it from a workspace that has its visdial_1.0_train, or train again with `viscoref run --force`"
        )


def _with_local_models_carried(folder: Path, info: dict[str, Any]) -> dict[str, Any]:
    """Copy in the local models that it loads at use, so that it needs no path of this machine."""
    loaded = {
        "detect": ["model", "weights", "picture_encoder"],
        "settings": ["box_finder", *["encoder"] * (not (folder / "encoder").is_dir())],
        "analyse": ["stanza_folder"] * (info.get("analyse", {}).get("backend") == "stanza"),
    }
    return info | {
        section: info[section]
        | {one: _carried(info[section][one], folder) for one in names if info[section].get(one)}
        for section, names in loaded.items()
        if section in info
    }


def _carried(named: str, folder: Path) -> str:
    workspace, target = Workspace.nearest(), folder / carried_path(named)
    source = (workspace.root if workspace else Path()) / users_path(named)
    if target.exists():
        return carried_path(named)
    if not source.exists():  # as with a model on the hub
        if _LOCAL_PATH.match(named):
            warn(f"{named} is gone, so the shared model lacks it; restore it, and share the model again")
        return named
    files = [source] if source.is_file() else [one for name in _PRETRAINED_FILES for one in source.glob(name)]
    for file in filter(Path.is_file, files):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        if copy.name.endswith("config.json"):  # it may say where it was loaded from
            _replace(copy, without_paths(read_json(copy)))
    return carried_path(named)


def _replace(path: Path, values: dict[str, Any]) -> None:
    if values != read_json(path):
        write_json(path, values)
