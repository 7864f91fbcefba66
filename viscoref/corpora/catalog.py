"""Finding the data files and pictures in a folder, and saying which files are passed over."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import file_digest
from viscoref.core.pictures import PICTURE_SUFFIXES
from viscoref.core.streams import is_hidden_file, text_digest
from viscoref.corpora.conll import has_conll_name
from viscoref.corpora.data_files import (
    TABLE_SUFFIXES,
    DataFile,
    Kind,
    recognise,
    recognise_by_content,
    why_misnamed,
    why_unread,
)
from viscoref.corpora.named_pictures import has_official_name, match_pictures
from viscoref.corpora.own_dialogs import OwnDialogsFile
from viscoref.corpora.picture_files import PictureFile, zipped_files
from viscoref.dialogs.formats import is_parquet
from viscoref.dialogs.tables import is_workbook

# In a data folder. The open corpora have readers of their own, and their file names mean no split of ours.
CORPORA_FOLDER = "corpora"


@dataclass
class Catalog:
    files: dict[str, DataFile] = field(default_factory=dict)
    picture_paths: list[Path] = field(default_factory=list)
    # The places of the files that aren't used, by the reason.
    passed_over: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _found_pictures: list[PictureFile] = field(default_factory=list)
    _dialog_warnings: list[str] = field(default_factory=list)

    def add_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"the data folder {folder} doesn't exist; make it, or set acquire.folder")
        # Tables and archives last: a file that was made from one stands in for it.
        for path in sorted(
            walk(folder), key=lambda path: (bool(TABLE_SUFFIXES.search(path.name)), _is_packed(path), path)
        ):
            if not path.is_relative_to(folder / CORPORA_FOLDER):
                self.add(path)

    def add(self, path: Path) -> None:
        found, readable = recognise_by_content(path), os.fsencode(path).decode(errors="replace")
        if readable != str(path) and (found or path.suffix.lower() in (".zip", *PICTURE_SUFFIXES)):
            raise InputError(f"the name of {readable} is not UTF-8; rename it")
        if found:
            self._add_data_file(found)
        elif reason := why_misnamed(path):
            self.passed_over[reason].append(readable)
        elif path.suffix.lower() == ".zip":
            self.picture_paths.append(path)
            self._add_zip(path)
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            self.picture_paths.append(path)
            self._found_pictures.append(PictureFile.loose(path))
        elif reason := why_unread(path):
            self.passed_over[reason].append(readable)

    def has(self, kind: Kind, split: str) -> bool:
        return any((file.kind, file.split) == (kind, split) for file in self.files.values())

    def picture_count(self) -> int:
        return len(self._found_pictures)

    def remove_copies(self) -> None:
        """Pass over each data file that has the content of one with a shorter name."""
        kept: list[DataFile] = []
        digest = cache(lambda path: _content_digest(Path(path)))
        for file in sorted(self.files.values(), key=lambda file: len(file.name)):
            copied = (
                one for one in kept if _may_be_copy(one, file) and digest(one.path) == digest(file.path)
            )
            if original := next(copied, None):
                del self.files[file.name]
                self.passed_over[f"is a copy of {original.path}, which is used"].append(file.path)
            else:
                kept.append(file)

    def score_on_val_without_test(self) -> None:
        """With no test file, the val chats or rewrites take its place. Training then holds out its own."""
        is_tested = {
            "chats": self.has("vispro", "test") or self.has("chats", "test"),
            "rewrites": self.has("rewrites", "test"),
        }
        for file in [
            one for one in self.files.values() if one.split == "val" and not is_tested.get(one.kind, True)
        ]:
            self.files[file.name] = replace(file, split="test")
            self._dialog_warnings.append(
                f"there is no test file, so the resolver is scored on {file.path}, which therefore has no "
                "say in the choice of its checkpoint"
            )

    def match_named_pictures(self, keys: dict[str, str] | None = None) -> None:
        """Find the pictures that the user's own dialogs name, and settle their keys."""
        names, own = {}, [file for file in self.files.values() if file.kind == "dialogs"]
        embedded: dict[str, PictureFile] = {}
        for file in own:
            try:
                reader = OwnDialogsFile(Path(file.path), keys=keys)
                names[reader.path] = reader.read_picture_names()
            except InputError as error:
                hint = " (in params.yaml, as acquire.keys: {FIELD: NAME})" * ("--key" in str(error))
                raise InputError(f"{error}{hint}") from error
            embedded |= reader.embedded_pictures
            self._dialog_warnings += reader.warnings()
        named = match_pictures(names, self._found_pictures)
        self._found_pictures = [*named.pictures, *embedded.values()]
        self._dialog_warnings += named.warnings()
        for file in [one for one in self.files.values() if one.kind in ("dialogs", "rewrites")]:
            self.files[file.name] = replace(
                file, picture_keys=named.keys.get(Path(file.path), {}), keys=keys or {}
            )

    def all_pictures(self) -> list[PictureFile]:
        """Several may have the same key."""
        return list(self._found_pictures)

    def pictures(self, wanted: Collection[str] | None = None) -> list[PictureFile]:
        """One file for each key, in the order of the keys. A loose file has no digest yet."""
        chosen: dict[str, PictureFile] = {}
        # A user's own 251385.jpg must not displace VisDial's picture of that number.
        for picture in sorted(self._found_pictures, key=has_official_name, reverse=True):
            first = chosen.setdefault(picture.picture, picture)
            if first is not picture:
                self.passed_over[f"has the same id as {first.place}, which is used"].append(picture.place)
        return [chosen[key] for key in sorted(chosen) if wanted is None or key in wanted]

    def warnings(self, at_most: int = 10) -> list[str]:
        lines = [
            f"{places[0]} {reason}" + (f" (and {len(places) - 1:,} more like it)" if places[1:] else "")
            for reason, places in self.passed_over.items()
        ]
        if unlisted := sum(map(len, list(self.passed_over.values())[at_most:])):
            lines[at_most:] = [f"the number of further files that are passed over is {unlisted:,}"]
        return [*self._dialog_warnings, *lines]

    def why_empty(self, folder: Path) -> str:
        advice = "; ".join(self.warnings(at_most=3)) or "docs/data.md gives their names"
        return f"{folder} holds no data files, such as visdial_1.0_train.json; {advice}"

    def _add_data_file(self, file: DataFile) -> None:
        first, folder = self.files.get(file.name), Path(file.path).parent
        if first and file.kind in ("dialogs", "chats", "rewrites") and Path(first.path).parent != folder:
            self._add_data_file(replace(file, name=f"{file.name}~{folder.name.lower()}"))
        elif first:
            self.passed_over[f"has the same name as {first.path}, which is used"].append(file.path)
        else:
            self.files[file.name] = file

    def _add_zip(self, path: Path) -> None:
        before = self.picture_count()
        for file in zipped_files(path):
            member = Path(str(file.member))
            if member.suffix.lower() in PICTURE_SUFFIXES:
                self._found_pictures.append(file)
            elif recognise(member) or member.suffix.lower() == ".zip" or has_conll_name(member):
                self.passed_over["is inside a zip, where only pictures are read; unpack it"].append(
                    file.place
                )
            elif reason := why_unread(member):
                self.passed_over[reason].append(file.place)
        if self.picture_count() == before:
            self.passed_over["holds no pictures; unpack it if it holds data files"].append(str(path))


def picture_folder(folder: Path) -> Catalog:
    """The catalog of a folder that is given as --pictures."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give --pictures the folder that holds the pictures")
    catalog = Catalog()
    catalog.add_folder(folder.resolve())
    return catalog


def pictures_in(folder: Path, wanted: Collection[str]) -> dict[str, PictureFile]:
    """The wanted pictures that a folder given as --pictures holds, by their keys."""
    found = {file.picture: file for file in picture_folder(folder).pictures(wanted)}
    if not found:
        raise InputError(f"{folder} has no picture of these dialogs; name each file after its image_id")
    return found


def walk(folder: Path, parents: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files under `folder`, except hidden ones. Unlike rglob, this follows links to folders."""
    if folder.resolve() in parents:
        return
    for path in folder.iterdir():
        if not is_hidden_file(path.name):
            yield from walk(path, parents | {folder.resolve()}) if path.is_dir() else [path]


def _content_digest(path: Path) -> str:
    return file_digest(path) if is_parquet(path) or is_workbook(path) else text_digest(path)


def _may_be_copy(one: DataFile, other: DataFile) -> bool:
    # In another folder, the same dialogs name other pictures. A copy of COCO's objects does no harm.
    apart = one.kind == "dialogs" and Path(one.path).parent != Path(other.path).parent
    return (one.kind, one.split) == (other.kind, other.split) and one.kind != "objects" and not apart


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".gz")
