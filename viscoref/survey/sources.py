"""Where the dialogs to be surveyed come from: a workspace's stages, or files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from viscoref.core.errors import InputError
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.pictures import decode_picture
from viscoref.core.progress import warn
from viscoref.core.rejects import Rejection
from viscoref.core.settings import AnalyseSettings, SelectSettings
from viscoref.corpora.catalog import picture_folder, pictures_in
from viscoref.corpora.named_pictures import NamedPictures, match_pictures, path_of
from viscoref.corpora.own_dialogs import OwnDialogsFile, open_dialogs
from viscoref.corpora.picture_files import PICTURE_FILES, PictureFile
from viscoref.corpora.records import Dialog, string_id
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS
from viscoref.english.analysis import Analyser, Analysis
from viscoref.english.backends import fetch_analyser, load_analyser

# Outside a workspace: the paper's range, and the back end that needs no download.
_SELECT = SelectSettings(min_pronouns=4, max_pronouns=10)
_ANALYSE = AnalyseSettings(backend="lexicon", stanza_folder=None)


@dataclass
class Source:
    dialogs: list[Dialog]
    analyser: Analyser
    pictures: dict[str, PictureFile] = field(default_factory=dict)
    base: Path = Path()  # of the pictures' paths
    objects: Callable[[str], list[int] | None] = lambda picture: None
    labelled: set[str] = field(default_factory=set)  # identities of dialogs that have labels already
    left_out: list[Rejection] = field(default_factory=list)

    def picture(self, key: str) -> Image.Image | None:
        file = self.pictures.get(key)
        return decode_picture(file.read(self.base), file.place) if file else None

    def use_pictures_in(self, folder: Path) -> None:
        self.pictures |= pictures_in(folder, {dialog.picture for dialog in self.dialogs})


class _StoredAnalyses:
    def __init__(self, folder: Path) -> None:
        self._strings = StoredStrings(folder)

    def analyse(self, texts: Sequence[str]) -> list[Analysis]:
        return [analysis for _, analysis in self._strings.lookup([string_id(text) for text in texts])]


def from_workspace(workspace: Workspace) -> Source:
    acquired, selected = workspace.output("acquire"), workspace.output("select")
    read_manifest(selected)
    coref = COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref")
    identities = {name for dialog in coref if dialog.source == "vispro" for name in dialog.identities}
    source = Source(
        list(DIALOGS.read_folder(selected / "dialogs")),
        _StoredAnalyses(workspace.output("analyse")),
        {file.picture: file for file in PICTURE_FILES.read(acquired / "pictures.parquet")},
        acquired,
        # Another dialog about a labelled picture is still new.
        labelled={name for name in identities if name.startswith("text:")},
    )
    if workspace.output("detect").is_dir():
        from viscoref.pipelines.data.region_store import RegionStore

        source.objects = RegionStore(workspace.output("detect")).labels
    return source


def from_files(
    paths: Sequence[Path],
    pictures: Path | None,
    workspace: Workspace | None,
    keys: dict[str, str] | None = None,
) -> Source:
    """A picture is looked for at the path that its dialog gives, and in the folder `pictures`."""
    select, analyse = (
        (workspace.settings.select, workspace.settings.analyse) if workspace else (_SELECT, _ANALYSE)
    )
    readers = [open_dialogs(path, keys) for path in paths]
    named = _named_pictures([one for one in readers if isinstance(one, OwnDialogsFile)], pictures)
    dialogs, left_out = [], []
    for path, reader in zip(paths, readers, strict=True):
        if isinstance(reader, OwnDialogsFile):
            reader = OwnDialogsFile(path, named.keys.get(path.resolve()), keys)
        for record in reader.records():
            if isinstance(record, Rejection):
                left_out.append(Rejection(f"{path}, {record.place}", record.reason))
            elif select.min_pronouns <= len(record.pronouns) <= select.max_pronouns:
                dialogs.append(record)
    if not dialogs and left_out:
        raise InputError(f"{left_out[0].place}: {left_out[0].reason}; fix it, since no dialog is selected")
    if not dialogs:
        raise InputError(
            f"{', '.join(map(str, paths))}: no dialog has {select.min_pronouns} to {select.max_pronouns} "
            "pronouns; give other files, or change select in a workspace's params.yaml"
        )
    fetch_analyser(analyse)
    # In reverse, so that the first of several files with one key is kept.
    files = {file.picture: file for file in reversed(named.pictures)}
    if pictures and not any(dialog.picture in files for dialog in dialogs):
        raise InputError(f"{pictures} has no picture of these dialogs; name each file after its image_id")
    return Source(dialogs, load_analyser(analyse), files, left_out=left_out)


def _named_pictures(readers: Sequence[OwnDialogsFile], folder: Path | None) -> NamedPictures:
    names = {reader.path.resolve(): reader.read_picture_names() for reader in readers}
    at_paths = (path_of((path, name)) for path, written in names.items() for name in written)
    # Unlike Path.is_file, this doesn't raise for a name that is too long.
    files = [PictureFile.loose(path) for path in at_paths if os.path.isfile(path)]  # noqa: PTH113
    files += picture_folder(folder).all_pictures() if folder else []
    named = match_pictures(names, list(dict.fromkeys(files)))
    for message in (*(one for reader in readers for one in reader.warnings()), *named.warnings()):
        warn(message)
    named.pictures += [one for reader in readers for one in reader.embedded_pictures.values()]
    return named
