"""The open corpora's way through acquire and ingest: from their owners' folders to tables of texts."""

from collections.abc import Iterator
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import value_digest
from viscoref.core.paths import Workspace
from viscoref.core.streams import text_digest
from viscoref.corpora.catalog import CORPORA_FOLDER
from viscoref.corpora.data_files import DataFile
from viscoref.corpora.labelled_texts import LABELLED_TEXTS
from viscoref.corpora.open_corpora import corpus_files, read_corpus
from viscoref.pipelines.data.sources import CORPUS_COMMITS, corpus_sources, wanted_corpora


def acquired_corpora(workspace: Workspace) -> Iterator[DataFile]:
    """All that the data folder has, so that a change of shares needs no new ingest, and the downloads."""
    settings = workspace.settings
    for name in CORPUS_COMMITS:
        folder = workspace.data / CORPORA_FOLDER / name
        if name in wanted_corpora(settings) and not corpus_files(name, folder):
            from viscoref.pipelines.data.download import download

            folder = workspace.downloads / CORPORA_FOLDER / name
            for path, source in corpus_sources(name, settings.acquire.urls).items():
                download(source, (folder / path).parent)
        if files := corpus_files(name, folder):
            digest = value_digest([(path.name, text_digest(path)) for path in files])
            yield DataFile(f"{CORPORA_FOLDER}/{name}", "corpus", "train", str(folder), digest)


def ingest_corpus(name: str, folder: Path, output: Path) -> int:
    """Store its texts, and return their number."""
    try:
        splits = dict(zip(("train", "val"), read_corpus(name, folder), strict=True))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} is not {name} as its owner publishes it ({error!r:.80}); replace it"
        ) from error
    return sum(
        LABELLED_TEXTS.write_shards(output / "texts" / split / name, name, texts)
        for split, texts in splits.items()
    )
