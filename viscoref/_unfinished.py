"""The work that stopped stages left behind, and clearing what no run would go on with."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from viscoref._errors import InputError
from viscoref._files import read_json, remove, value_digest, write_json
from viscoref._formats.manifest import read_manifest
from viscoref._provenance import code_digest
from viscoref._settings import Section, Settings
from viscoref._workspace import Workspace

_PURPOSE_FILE = "purpose.json"


def lock_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.lock")


def write_purpose(
    folder: Path, settings: Section | None, inputs: Mapping[str, str], shared: str | None
) -> None:
    """`shared` is where the rest of the work is, if not in `folder`."""
    purpose = {"format": 1, "code": code_digest(), "settings": _digest(settings), "inputs": dict(inputs)}
    write_json(folder / _PURPOSE_FILE, purpose | {"shared": shared})


def clear_work(workspace: Workspace, everything: bool) -> Iterator[tuple[str, int]]:
    """Gives each removed folder's name and bytes. One in which a stage is running stays."""
    from viscoref.pipelines.storage import Storage, shared_storage

    for folder in sorted(workspace.work.glob("[!.]*")):
        with suppress(Timeout), FileLock(lock_of(folder), blocking=False):
            try:
                purpose = read_json(folder / _PURPOSE_FILE)
            except (OSError, ValueError):
                purpose = None
            if purpose and not everything and _still_matches(workspace, purpose):
                continue
            places = [Storage.at(purpose["shared"])] if purpose and purpose["shared"] else []
            size = sum(sum(place.sizes().values()) for place in (*places, Storage.at(folder)))
            for place in places:
                place.remove()
            remove(folder)
            yield folder.name, size
    idle = everything and not any(workspace.work.glob("[!.]*"))
    if idle and (storage := shared_storage()) and (sizes := storage.sizes()):
        storage.remove()
        yield storage.uri, sum(sizes.values())


def _still_matches(workspace: Workspace, purpose: Mapping[str, Any]) -> bool:
    try:
        inputs = {name: read_manifest(workspace.output(name)).digest for name in purpose["inputs"]}
    except InputError:
        return False
    current = {_digest(section) for section in (None, *_sections(workspace.settings))}
    return (purpose["code"], purpose["inputs"]) == (code_digest(), inputs) and purpose["settings"] in current


def _sections(settings: Settings) -> Iterator[Section]:
    yield from (section for name, section in settings if isinstance(section, Section) and "train" not in name)
    yield from map(settings.coref_variant, settings.variants.coref)
    yield from map(settings.dialog_variant, settings.variants.dialog)


def _digest(settings: Section | None) -> str:
    return value_digest(settings and settings.identity)
