"""Cutting a rehearsal's lists of pictures and ingested tables down to a sample."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from viscoref.core.files import seed_from
from viscoref.core.model_info import READY_MODELS
from viscoref.core.paths import Workspace
from viscoref.corpora.boxes import GOLD_BOXES
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.records import OPTION_COUNT, CorefDialog, Dialog, string_id
from viscoref.corpora.rewrites import REWRITE_CASES
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, RELEVANCE, STRINGS, Table, shards
from viscoref.corpora.trained_on import TrainedOn

# Each is for a `size` of 1.
_TRAINING_DIALOGS, _SCORED_DIALOGS, _TEST_DIALOGS, _BOX_DIALOGS = 96, 4, 12, 3
_LEAST_DISTINCT_ANSWERS = 2 * OPTION_COUNT
_SURELY_TOO_MANY_BAD = 0.25


class _Place(NamedTuple):
    shard: Path
    row: int
    picture: str


def listed_pictures(workspace: Workspace) -> set[str]:
    listed = PICTURE_FILES.read_arrow(workspace.output("acquire") / "pictures.parquet", ["picture"])
    return set(listed[0].to_pylist())


def box_dialogs(workspace: Workspace, variant: str, pictures: Collection[str]) -> list[CorefDialog]:
    """As many as the variant's boxes would be scored on."""
    ingested, settings = workspace.output("ingest"), workspace.settings.coref_variant(variant)
    start = getattr(settings, "start_from", None)
    known = TrainedOn.saved(READY_MODELS.get(start, workspace.root / start) if start else None)
    gold = {one.key for one in GOLD_BOXES.read_folder(ingested / "boxes") if one.picture in pictures}
    train = COREF_DIALOGS.read_folder(ingested / "coref" / "train") if gold else ()
    return list(islice((one for one in train if one.key in gold and one not in known), settings.box_dialogs))


def cut_to_sample(workspace: Workspace, size: int, least_pictures: int) -> None:
    """The resolver's other training texts stay whole, because a few steps read only a few of them."""
    ingested, pictures = workspace.output("ingest"), listed_pictures(workspace)
    dialogs = _cut_ranking_dialogs(ingested, pictures, size)
    test = _places(COREF_DIALOGS, ingested / "coref" / "test")[: _TEST_DIALOGS * size]
    _keep(COREF_DIALOGS, ingested / "coref" / "test", test)
    rewrites = _places(REWRITE_CASES, ingested / "rewrites" / "test")[: _TEST_DIALOGS * size]
    _keep(REWRITE_CASES, ingested / "rewrites" / "test", rewrites)
    labelled, with_picture = _cut_vd_ref(workspace, pictures, size)

    wanted = pictures & {*with_picture, *(one.picture for one in dialogs), *(one.picture for one in test)}
    wanted.update(islice(sorted(pictures - wanted, key=seed_from), max(least_pictures - len(wanted), 0)))
    _filter(PICTURE_FILES, [workspace.output("acquire") / "pictures.parquet"], "picture", wanted)
    _filter(RELEVANCE, shards(ingested / "relevance"), "picture", {one.picture for one in dialogs})
    texts = {text for one in dialogs for text in (one.caption, *one.turns)}
    texts |= {" ".join(sentence) for one in labelled for sentence in one.sentences}
    options = {option for one in dialogs for round_ in one.rounds for option in round_.options or ()}
    _filter(STRINGS, shards(ingested / "strings"), "id", options.union(map(string_id, texts)))


def tolerated_share(limit: float, whole: int, sample: int) -> float:
    """Of bad pictures in the sample, where a single one may be over the limit that the whole run keeps to."""
    return max(limit, min(limit * whole / max(sample, 1), _SURELY_TOO_MANY_BAD))


def _cut_ranking_dialogs(ingested: Path, pictures: Collection[str], size: int) -> list[Dialog]:
    folder, count = ingested / "dialogs", _TRAINING_DIALOGS * size
    for split in ("train", "val", "test"):
        places = _places(DIALOGS, folder / split)
        graded = {one.picture for one in RELEVANCE.read_folder(ingested / "relevance" / split)}
        wanted = count if split == "train" else _SCORED_DIALOGS * size
        # Dense labels and pictures each have code of their own, however few dialogs have them.
        first = [one for one in places if one.picture in graded][: wanted // 4]
        first += [one for one in places if one.picture in pictures][: wanted // 3]
        places = list(dict.fromkeys([*first, *places]))
        while split == "train" and wanted < len(places) and not _can_fill_options(places[:wanted]):
            wanted *= 2
        _keep(DIALOGS, folder / split, places[:wanted])
    return list(DIALOGS.read_folder(folder))


def _can_fill_options(places: Sequence[_Place]) -> bool:
    answers = set[str]()
    for shard, rows in _rows_by_shard(places).items():
        table = DIALOGS.read_arrow(shard, ["rounds.list.element.answer"]).take(rows)
        answers.update(one["answer"] for one in chain.from_iterable(table[0].to_pylist()))
    return len(answers) >= _LEAST_DISTINCT_ANSWERS


def _cut_vd_ref(workspace: Workspace, pictures: set[str], size: int) -> tuple[list[CorefDialog], set[str]]:
    """Return the resolver's training dialogs that are left, and the pictures that it needs."""
    folder, settings = workspace.output("ingest") / "coref" / "train", workspace.settings
    boxed = {
        one.picture
        for variant in settings.run.coref
        for one in box_dialogs(workspace, variant, pictures)[: _BOX_DIALOGS * size]
    }
    places = _places(COREF_DIALOGS, folder)
    sources = {one: COREF_DIALOGS.read_arrow(one, ["source"])[0][0].as_py() for one in shards(folder)}
    spare = [one for one in places if sources[one.shard] == "vd-ref" and one.picture not in boxed]
    _keep(COREF_DIALOGS, folder, set(places).difference(spare[_TRAINING_DIALOGS * size :]))
    kept = list(COREF_DIALOGS.read_folder(folder))
    # A variant that reads a picture's vector needs a few.
    needed = [one for one in kept if one.source == "vispro" and one.picture in pictures][:_BOX_DIALOGS]
    if any(settings.coref_variant(name).without_picture == "refuse" for name in settings.run.coref):
        needed += [one for one in kept if one.objects is None]
    return [one for one in kept if one.source != "vispro"], boxed | {one.picture for one in needed}


def _places(table: Table[Any], folder: Path) -> list[_Place]:
    """Of all its rows, in a fixed, shuffled order."""
    column = "picture" if "picture" in table.columns else "key"
    places = [
        _Place(shard, row, picture)
        for shard in shards(folder)
        for row, picture in enumerate(table.read_arrow(shard, [column])[0].to_pylist())
    ]
    return sorted(places, key=lambda one: seed_from(one.shard.name, one.row))


def _rows_by_shard(places: Iterable[_Place]) -> dict[Path, list[int]]:
    rows = defaultdict(list)
    for shard, row, _ in sorted(places):
        rows[shard].append(row)
    return rows


def _keep(table: Table[Any], folder: Path, places: Iterable[_Place]) -> None:
    """Leave one shard for each data file. Its name says which file that is."""
    parts = defaultdict(list)
    for shard, rows in _rows_by_shard(places).items():
        parts[shard.stem.rpartition("-")[0]].append(table.read_arrow(shard).take(rows))
    for shard in shards(folder):
        shard.unlink()
    for file, own in parts.items():
        table.write_arrow(folder / f"{file}-00000.parquet", pa.concat_tables(own))


def _filter(table: Table[Any], paths: Iterable[Path], column: str, values: Collection[Any]) -> None:
    wanted = pa.array(list(values), table.columns[column])
    for path in paths:
        rows = table.read_arrow(path)
        table.write_arrow(path, rows.filter(pc.is_in(rows[column], wanted)))
