"""Removing work that stopped stages left behind and that no run would resume."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from filelock import FileLock, Timeout

from viscoref.core.errors import InputError
from viscoref.core.files import remove
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.settings import TASKS, Section
from viscoref.pipelines.evaluation.seeds import replicates_of
from viscoref.pipelines.runtime.work_folders import (
    lock_of,
    read_work_record,
    settings_digest,
    suits_this_code,
)


def clear_work(workspace: Workspace, everything: bool) -> Iterator[tuple[str, int]]:
    """Remove stale work, and yield each removed folder's name and size. A running stage's folder stays."""
    from viscoref.pipelines.runtime.storage import Storage, shared_storage

    for folder in sorted(workspace.work.glob("[!.]*")):
        with suppress(Timeout), FileLock(lock_of(folder), blocking=False):
            record = read_work_record(folder)
            if record and not everything and _still_matches(workspace, record):
                continue
            places = [Storage.at(record["shared"])] if record and record["shared"] else []
            size = sum(sum(place.sizes().values()) for place in (*places, Storage.at(folder)))
            for place in places:
                place.remove()
            remove(folder)
            yield folder.name, size
    idle = everything and not any(workspace.work.glob("[!.]*"))
    if idle and (storage := shared_storage()) and (sizes := storage.sizes()):
        storage.remove()
        yield storage.uri, sum(sizes.values())


def _still_matches(workspace: Workspace, record: Mapping[str, Any]) -> bool:
    try:
        inputs = {name: read_manifest(workspace.output(name)).digest for name in record["inputs"]}
        same_code = suits_this_code(record)
    except (InputError, KeyError, ModuleNotFoundError):  # the last two for another release's record
        return False
    current = {settings_digest(section) for section in (None, *_sections(workspace))}
    return same_code and record["inputs"] == inputs and record["settings"] in current


def _sections(workspace: Workspace) -> Iterator[Section]:
    settings = workspace.settings
    yield from (section for _, section in settings if isinstance(section, Section))
    for task in TASKS:
        for variant in settings.all_variants(task):
            yield settings.variant(task, variant)
            yield from (seed.training for seed in replicates_of(workspace, task, variant))
