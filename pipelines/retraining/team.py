"""Handing the champions and the frozen sets to a workspace's other clones, and taking theirs over."""

from pathlib import Path
from shutil import copyfile, copytree, move

from viscoref.core.errors import ResourceError
from viscoref.core.files import folder_digest, remove, whole_file, write_json
from viscoref.core.paths import Workspace
from viscoref.core.settings import TASKS
from viscoref.pipelines.retraining.state import now
from viscoref.pipelines.runtime.dvc import call_dvc, tell_dvc_about_git
from viscoref.pipelines.tracking.pulled import (
    PACKAGED,
    POINTER_FILE,
    RECORD_FILE,
    ChampionsRecord,
    champions_folder,
    known_time_file,
    pulled_record,
    read_record,
)
from viscoref.pipelines.tracking.registry import DECISION_TAG, Registry, digest_of

_PROFILE, _FROZEN = "profile.json", "frozen"


def adopt_champions(workspace: Workspace) -> None:
    if not (record := pulled_record(workspace)):
        return
    _copy(champions_folder(workspace) / _FROZEN, workspace.frozen_sets)
    for task in TASKS:
        registry, name = Registry(workspace, task), workspace.registered_name(task)
        champion, folder = registry.champion(), champions_folder(workspace) / name
        if digest := record.champions.get(name):
            _copy(folder / _PROFILE, workspace.drift_profile(digest))
        if champion and workspace.uses_server:  # the clones share it, so it is the later
            continue
        version = registry.register_packaged(folder / PACKAGED, digest) if digest else None
        if version and DECISION_TAG not in version.tags and digest != digest_of(champion):
            registry.promote(version, champion.version if champion else None, record.time)
        elif version or champion:
            registry.set_champion(version)
    _note_time(workspace, record)


def hand_over_champions(workspace: Workspace) -> None:
    """Bring outputs/champions up to date, and into DVC's cache for `dvc push`."""
    registries = {workspace.registered_name(task): Registry(workspace, task) for task in TASKS}
    champions = {name: found for name, one in registries.items() if (found := one.champion())}
    versions = (version for one in registries.values() for version in one.versions())
    earlier, folder = read_record(workspace), champions_folder(workspace)
    record = ChampionsRecord(
        time=earlier.time,
        champions={name: digest_of(one) for name, one in champions.items()},
        judged=sorted({*earlier.judged, *(digest_of(one) for one in versions if DECISION_TAG in one.tags)}),
        frozen=folder_digest(workspace.frozen_sets),
    )
    if record != earlier:
        record.time, draft = max(now(), earlier.time), workspace.retraining / "champions.partial"
        remove(draft)
        write_json(draft / RECORD_FILE, record.model_dump())
        _copy(workspace.frozen_sets, draft / _FROZEN)
        for name, champion in champions.items():
            _copy(registries[name].folder(champion), draft / name / PACKAGED)
            _copy(workspace.drift_profile(digest_of(champion)), draft / name / _PROFILE)
        _note_time(workspace, record)
        remove(folder)
        move(draft, folder)
    if (workspace.root / ".dvc").is_dir():
        _commit(workspace, folder)


def _commit(workspace: Workspace, folder: Path) -> None:
    """`dvc add` would put its pointer beside the folder, where git doesn't look."""
    if not (pointer := workspace.root / POINTER_FILE).exists():
        pointer.write_text(f"outs:\n- hash: md5\n  path: {folder.relative_to(workspace.root).as_posix()}\n")
    tell_dvc_about_git(workspace)
    if call_dvc(workspace, "commit", "--force", "--no-relink", POINTER_FILE):
        raise ResourceError(
            f"the champions are chosen, but DVC can't record them; fix what it says above, "
            f"then run `dvc commit {POINTER_FILE}`"
        )


def _copy(source: Path, target: Path) -> None:
    """Without the rights, because DVC's files may be read-only."""
    if source.is_dir():
        remove(target)
        copytree(source, target, copy_function=copyfile)
    elif source.exists():
        with whole_file(target) as draft:
            copyfile(source, draft)


def _note_time(workspace: Workspace, record: ChampionsRecord) -> None:
    with whole_file(known_time_file(workspace)) as draft:
        draft.write_text(record.time)
