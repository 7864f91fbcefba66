"""Finding the pictures that users' own dialogs name, and giving each a key that no other picture has."""

import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from viscoref._core.errors import InputError
from viscoref._core.files import value_digest
from viscoref._core.formats.picture_files import PictureFile
from viscoref._core.formats.records import picture_key

# COCO's and VisDial's file names, whose number is a VisDial id.
_OFFICIAL_NAME = re.compile(r"(?:(?:coco|visualdialog)_[a-z]+\d{4}_\d+|0\d{11})(?:\.\w+)?", re.IGNORECASE)

Naming = tuple[Path, str]  # a file of dialogs, and a picture's name as it is written there


@dataclass
class NamedPictures:
    pictures: list[PictureFile]  # all that were given, some of them under new keys
    keys: dict[Path, dict[str, str]] = field(default_factory=dict)  # by file and name, if not `picture_key`'s
    missing: dict[Path, list[str]] = field(default_factory=dict)

    def warnings(self) -> list[str]:
        return [
            f"{path}: {len(names):,} of the pictures that it names can't be found, such as {names[0]!r:.80}; "
            "add them, or those dialogs are used without a picture"
            for path, names in self.missing.items()
        ]


def match_pictures(names: Mapping[Path, Iterable[str]], pictures: Sequence[PictureFile]) -> NamedPictures:
    """`names` has the picture names in each file of dialogs. All paths must be absolute."""
    namesakes = defaultdict(list)
    for picture in pictures:
        namesakes[picture.picture.casefold()].append(picture)
    namings = [(path, name) for path, written in names.items() for name in written]
    candidates = {one: namesakes.get(picture_key(one[1]).casefold(), []) for one in namings}
    exact = {one: [file for file in candidates[one] if _is_at(file, one)] for one in namings}
    # July's IMG_0001.jpg, which July's dialogs name by its path, must not stand in for June's missing one.
    taken = {file for files in exact.values() for file in files}

    found, new_keys = NamedPictures([]), dict[PictureFile, str]()
    for naming in namings:
        path, name = naming
        if _is_visdial_id(name):
            key, is_found = picture_key(name), bool(candidates[naming])
        else:
            fitting = exact[naming] or [one for one in candidates[naming] if one not in taken]
            files = _closest(naming, [one for one in fitting if not _is_visdial_id(_parts(one)[-1])])
            key, is_found = _key(naming, files, candidates[naming]), bool(files)
            new_keys |= dict.fromkeys(files, key)
        if key != picture_key(name):
            found.keys.setdefault(path, {})[name] = key
        if not is_found:
            found.missing.setdefault(path, []).append(name)
    found.pictures = [replace(one, picture=new_keys[one]) if one in new_keys else one for one in pictures]
    return found


def path_of(naming: Naming) -> Path:
    """Where the picture is if its name is a path from the file of dialogs."""
    path, name = naming
    written = Path(name.replace("\\", "/"))
    in_home = written.parts[:1] == ("~",)
    return Path(os.path.normpath(path.parent / (written.expanduser() if in_home else written)))


def _is_visdial_id(name: str) -> bool:
    return name.isdecimal() or bool(_OFFICIAL_NAME.fullmatch(PureWindowsPath(name).name))


def _is_at(file: PictureFile, naming: Naming) -> bool:
    return _folded(_parts(file)) == _folded(path_of(naming).parts)


def _closest(naming: Naming, files: list[PictureFile]) -> list[PictureFile]:
    """Narrow the files down to those whose path agrees best with the name."""
    folder, written = path_of((naming[0], ".")).parts, PureWindowsPath(naming[1]).parts
    tests: list[Callable[[tuple[str, ...]], bool]] = [
        lambda parts: _folded(parts[-len(written) :]) == _folded(written),
        lambda parts: _folded(parts[-2:-1]) == _folded(written[-2:-1]),
        lambda parts: parts[: len(folder)] == folder,
        lambda parts: _folded(parts[-1:]) == _folded(written[-1:]),
        lambda parts: parts[-1:] == written[-1:],
    ]
    for test in tests:
        files = [one for one in files if test(_parts(one))] or files
    return files


def _key(naming: Naming, files: list[PictureFile], namesakes: list[PictureFile]) -> str:
    """The usual key where it is safe. A number would be a VisDial id, and a shared name another's picture."""
    path, name = naming
    usual = files[0].picture if files else picture_key(name)
    if len(files) == len(namesakes) <= 1 and not usual.isdecimal():
        return usual
    if not files:
        return f"{usual}~{value_digest(path.parent.name, name)[:8]}"
    contents = {hashlib.sha256(one.read(Path())).hexdigest(): one for one in files}
    if len(contents) > 1:
        first, second, *_ = contents.values()
        raise InputError(
            f"{path} names the picture {name!r}, which could be {first.place} or {second.place}; "
            "write its path from that file's folder"
        )
    return f"{usual}~{next(iter(contents))[:8]}"


def _parts(file: PictureFile) -> tuple[str, ...]:
    """A zip counts as a folder of its name."""
    path = Path(os.path.normpath(file.path))
    return (path.with_suffix("") / file.member if file.member else path).parts


def _folded(parts: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFC", part).casefold() for part in parts]
