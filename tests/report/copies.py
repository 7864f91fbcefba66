"""Copies of the finished demo, changed to what another run would have left."""

import shutil
from dataclasses import replace

from ruamel.yaml import YAML

from viscoref.core.files import read_json, write_json
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.paths import Workspace
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.tables import shards
from viscoref.pipelines.data.region_store import write_index
from viscoref.pipelines.evaluation.seeds import recorded_keys, replicates_of
from viscoref.workspace.stages import run_stage


def copy_of(workspace, root):
    skipped = shutil.ignore_patterns("*.safetensors", "report")
    shutil.copytree(workspace.root / "outputs", root / "outputs", ignore=skipped)
    shutil.copy(workspace.root / "params.yaml", root)
    return root


def report(root):
    workspace = Workspace.at(root)
    run_stage(workspace, "report")
    return workspace.report


def set_params(root, section, **values):
    params = YAML().load(root / "params.yaml")
    params[section].update(values)
    YAML().dump(params, root / "params.yaml")


def change_json(path, change):
    write_json(path, change(read_json(path)))


def change_table(table, folder, **changes):
    """Each change takes a record and gives that field's new value."""
    for path in shards(folder):
        records = table.read(path)
        table.write(
            path, [replace(one, **{k: change(one) for k, change in changes.items()}) for one in records]
        )


def add_variant(root, task, name):
    for pattern in (f"train_{task}/{{}}", f"evaluate/{task}-{{}}"):
        shutil.copytree(root / "outputs" / pattern.format("main"), root / "outputs" / pattern.format(name))


def add_seeds(root, task, variant, shifts):
    """Replicates whose F1 or MRR, with their pictures, is that many points from the first seed's."""
    workspace = Workspace.at(root)
    folder = workspace.output("seeds")
    keys = recorded_keys(folder)
    for seed, shift in zip(replicates_of(workspace, task, variant), shifts, strict=True):
        shutil.copytree(workspace.evaluation(task, variant), seed.scores)
        for path in seed.scores.rglob("*.json"):
            if path.name.endswith("-tallies.json"):
                write_json(path, [(part + whole * shift / 100, whole) for part, whole in read_json(path)])
            elif path.name.endswith(("scores.json", "-links.json")):
                write_json(path, _shifted(read_json(path), shift))
        keys[seed.scores.relative_to(folder).as_posix()] = seed.scores_key
    write_manifest(folder, True, {"keys": keys})


def _shifted(scores, shift):
    moved = {name: scores[name] + shift for name in ("f1", "mrr", "with", "difference") if name in scores}
    return (
        scores | moved | {name: _shifted(one, shift) for name, one in scores.items() if isinstance(one, dict)}
    )


def remove_pictures(root):
    acquired, detected = root / "outputs/acquire", root / "outputs/detect"
    shutil.rmtree(acquired / "demo")
    PICTURE_FILES.write(acquired / "pictures.parquet", [])
    shutil.rmtree(detected / "regions")
    write_index(detected)
    write_manifest(detected, True, read_manifest(detected).summary | {"read": 0, "kept": 0})
