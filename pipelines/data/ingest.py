"""Streaming each data file into Parquet shards.

The output has dialogs/, coref/, rewrites/, texts/, relevance/ and objects/, each by split; boxes/; rejects/;
and strings/, which holds every string in the bucket that its id names, so that analyse meets all its uses in
one place.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.progress import counted, warn
from viscoref.core.rejects import Record, Rejection, all_or_error, set_aside
from viscoref.corpora.boxes import GOLD_BOXES, read_gold_boxes
from viscoref.corpora.chats import partly_marked, read_chats, unknown_pronouns
from viscoref.corpora.coco_instances import PICTURE_OBJECTS, read_instances
from viscoref.corpora.data_files import DataFile
from viscoref.corpora.own_dialogs import OwnDialogsFile
from viscoref.corpora.records import CorefDialog, string_id
from viscoref.corpora.rewrites import REWRITE_CASES, read_rewrite_cases
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, RELEVANCE, Table, shards
from viscoref.corpora.visdial import VisDialFile, read_relevance
from viscoref.corpora.vispro import read_vd_ref, read_vispro
from viscoref.pipelines.data.string_buckets import store_strings
from viscoref.pipelines.runtime.addresses import Address


@dataclass
class Ingest:
    """Reads a whole data file as one shard of work."""

    max_rejected_share: float

    def __call__(self, shard: tuple[DataFile, Address], output: Path) -> Counter[str]:
        file, address = shard
        return _Reading(file, address.local, output, self.max_rejected_share).run()


@dataclass
class _Reading:
    file: DataFile
    path: Path
    output: Path
    max_rejected_share: float

    def run(self) -> Counter[str]:
        path, kind, evaluation = self.path, self.file.kind, self.file.split != "train"
        if kind == "relevance":
            return self._store(read_relevance(path), RELEVANCE, "relevance")
        if kind == "objects":
            return self._store(read_instances(path), PICTURE_OBJECTS, "objects")
        if kind == "vispro":
            return self._store(
                read_vispro(path, labelled=True, evaluation=evaluation), COREF_DIALOGS, "coref"
            )
        if kind == "vd-ref":
            records = list(read_vd_ref(path))
            self._store_sentences(records)
            self._store_boxes({one.place for one in records if isinstance(one, Rejection)})
            return self._store(records, COREF_DIALOGS, "coref")
        if kind == "chats":
            records = read_chats(path, unnamed=f"{self.file.name}:")
            if unknown := sum(unknown_pronouns(one) for one in records if not isinstance(one, Rejection)):
                warn(partly_marked(Path(path.name), unknown))
            self._store_sentences([] if evaluation else records)
            return self._store(records, COREF_DIALOGS, "coref")
        if kind == "rewrites":
            return self._store(read_rewrite_cases(path, self.file.keys), REWRITE_CASES, "rewrites")
        reader = (
            OwnDialogsFile(path, self.file.picture_keys, self.file.keys)
            if kind == "dialogs"
            else VisDialFile(path)
        )
        counts = self._store(reader.records(one_per_picture=evaluation), DIALOGS, "dialogs")
        self._store_strings(reader.used_strings())
        return counts

    def _store(
        self, records: Iterable[Record | Rejection], table: Table[Record], folder: str
    ) -> Counter[str]:
        file, rejections = self.file, list[Rejection]()

        def good() -> Iterator[Record]:
            for record in records if file.split == "train" else all_or_error(records, self.path):
                if isinstance(record, Rejection):
                    rejections.append(record)
                else:
                    yield record

        kept = table.write_shards(self.output / folder / file.split, file.name, good())
        total, rejects = kept + len(rejections), self.output / "rejects" / f"{file.name}.jsonl"
        set_aside(rejections, total, self.path.name, rejects, "ingest", self.max_rejected_share)
        return Counter({f"{file.name}/kept": kept, f"{file.name}/rejected": len(rejections)})

    def _store_boxes(self, rejected_places: set[str]) -> None:
        """A dialog with a bad box can still be trained on, so only its boxes are left out."""
        records = list(read_gold_boxes(self.path))
        good = (one for one in records if not isinstance(one, Rejection) and one.mentions)
        GOLD_BOXES.write_shards(self.output / "boxes", self.file.name, good)
        if bad := [one for one in records if isinstance(one, Rejection) and one.place not in rejected_places]:
            warn(
                f"the boxes of {counted(len(bad), 'dialog')} in {self.path.name} can't be read and won't "
                f"be scored; the first is at {bad[0].place}: {bad[0].reason}"
            )

    def _store_sentences(self, records: Iterable[CorefDialog | Rejection]) -> None:
        """Clusters have only some of the phrases, and training takes the others from analyse."""
        dialogs = (record for record in records if not isinstance(record, Rejection))
        texts = (" ".join(sentence) for dialog in dialogs for sentence in dialog.sentences)
        self._store_strings({string_id(text): text for text in texts})

    def _store_strings(self, texts: Mapping[int, str]) -> None:
        store_strings(texts, self.output, self.file.name)


def check_names_are_distinct(output: Path, paths: Mapping[str, Path]) -> None:
    """Scores name a dialog by its picture or key, so two files of an evaluation split can't share one.

    `paths` has each data file's path by its name.
    """
    for split in ("val", "test"):
        for table, folder, column in ((DIALOGS, "dialogs", "picture"), (COREF_DIALOGS, "coref", "key")):
            file_of: dict[str, str] = {}
            for path in shards(output / folder / split):
                file = path.stem.rpartition("-")[0]
                for name in table.read_arrow(path, [column])[0].to_pylist():
                    if file_of.setdefault(name, file) != file:
                        raise InputError(
                            f"dialog {name} is in two {split} files, {paths[file_of[name]]} and "
                            f"{paths[file]}; remove it from one"
                        )
