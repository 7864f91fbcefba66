"""List the data files and pictures: the user's own, and the generated or downloaded ones."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from viscoref.core.errors import DownloadError, InputError
from viscoref.core.files import file_digest
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say, warn
from viscoref.core.settings import AcquireSettings, DemoSettings
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.data_files import DATA_FILES, recognise
from viscoref.corpora.picture_files import PICTURE_FILES, EmbeddedPicture
from viscoref.pipelines.data.corpus_folders import acquired_corpora
from viscoref.pipelines.data.file_lists import listed_path
from viscoref.stages._publishing import publishing


def run(workspace: Workspace, write_demo_corpus: Callable[[Path, DemoSettings], None]) -> None:
    settings = workspace.settings.acquire
    with publishing(__name__, workspace, workspace.output("acquire"), settings, []) as work:
        catalog = Catalog()
        catalog.add_folder(workspace.data)
        if settings.source == "demo":
            write_demo_corpus(work.output / "demo", settings.demo)
            catalog.add_folder(work.output / "demo")
        elif settings.source == "download":
            _download_the_rest(catalog, settings, workspace.downloads)
        if not settings.coco_objects:
            _pass_over_objects(catalog)
        if not catalog.files:
            raise InputError(catalog.why_empty(workspace.data))
        catalog.remove_copies()
        catalog.score_on_val_without_test()
        catalog.match_named_pictures(settings.keys)

        def portable(path: str) -> str:
            if Path(path).is_relative_to(work.output):
                return os.path.relpath(path, work.output)
            return listed_path(workspace, Path(path))

        files = [
            replace(file, path=portable(file.path), digest=file_digest(Path(file.path)))
            for _, file in sorted(catalog.files.items())
        ]
        corpora = [replace(one, path=portable(one.path)) for one in acquired_corpora(workspace)]
        on_disk = (
            one.saved_in(work.output / "embedded") if isinstance(one, EmbeddedPicture) else one
            for one in catalog.pictures()
        )
        pictures = [replace(one.with_digest(), path=portable(one.path)) for one in on_disk]
        DATA_FILES.write(work.output / "files.parquet", [*files, *corpora])
        PICTURE_FILES.write(work.output / "pictures.parquet", pictures)
        work.summary.update(
            files=len(files),
            pictures=len(pictures),
            passed_over=sum(map(len, catalog.passed_over.values())),
        )
    for message in catalog.warnings():
        warn(message)
    synthetic = " (synthetic)" * workspace.synthetic
    say(f"{counted(len(files), 'data file')} and {counted(len(pictures), 'picture')}{synthetic}")


def _pass_over_objects(catalog: Catalog) -> None:
    for name, file in list(catalog.files.items()):
        if file.kind == "objects":
            del catalog.files[name]
            catalog.passed_over["is not read, because acquire.coco_objects is not true"].append(file.path)


def _download_the_rest(catalog: Catalog, settings: AcquireSettings, folder: Path) -> None:
    from viscoref.pipelines.data.download import download
    from viscoref.pipelines.data.sources import official_sources

    archives = {path.name.lower() for path in catalog.picture_paths}
    with_objects = settings.coco_objects and not catalog.has("objects", "train")
    sources = official_sources(
        settings.urls, settings.download_pictures, with_objects, settings.download_only
    )
    for source in sources:
        file = recognise(Path(source.name))
        if not (file.name in catalog.files if file else source.name.lower() in archives):
            try:
                catalog.add(download(source, folder))
            except DownloadError as error:
                if not source.optional or settings.download_only:
                    raise
                warn(f"{error}. The run goes on without it; `viscoref run --force acquire` tries again")
