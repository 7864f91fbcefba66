"""Finding the pictures that users' own dialogs name, and giving each a key that no other picture has."""

import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from viscoref.core.errors import InputError
from viscoref.core.files import users_path, value_digest
from viscoref.core.progress import counted
from viscoref.corpora.picture_files import PictureFile
from viscoref.corpora.records import picture_key

# COCO's and VisDial's file names, whose number is a VisDial id.
_OFFICIAL_NAME = re.compile(r"(?:(?:coco|visualdialog)_[a-z]+\d{4}_\d+|(0\d{11}))(?:\.\w+)?", re.IGNORECASE)

Naming = tuple[Path, str]  # a file of dialogs, and a picture's name as it is written there


@dataclass
class NamedPictures:
    pictures: list[PictureFile]  # all that were given, some of them under new keys
    keys: dict[Path, dict[str, str]] = field(default_factory=dict)  # by file and name, if not `picture_key`'s
    missing: dict[Path, list[str]] = field(default_factory=dict)
    elsewhere: dict[Path, list[tuple[str, str]]] = field(default_factory=dict)  # a name, and the place used

    def warnings(self) -> list[str]:
        return [
            f"{path}: for {counted(len(found), 'picture')}, a file in another folder than the one named is "
            f"used, such as {found[0][1]} for {found[0][0]!r:.80}"
            for path, found in self.elsewhere.items()
        ] + [
            f"{path}: {len(names):,} of the pictures that it names can't be found, such as {names[0]!r:.80}; "
            "add them, or those dialogs are used without a picture"
            for path, names in self.missing.items()
        ]


def match_pictures(names: Mapping[Path, Iterable[str]], pictures: Sequence[PictureFile]) -> NamedPictures:
    """`names` has the picture names in each file of dialogs. All paths must be absolute."""
    namesakes, at_path = defaultdict(list), defaultdict(list)
    for picture in pictures if names else []:
        namesakes[picture.picture.casefold()].append(picture)
        at_path[_folded(_parts(picture))].append(picture)
    exact = {
        (path, name): at_path.get(_folded(path_of((path, name)).parts), [])
        for path, written in names.items()
        for name in written
    }
    taken = {file for files in exact.values() for file in files}
    folders = {path_of((path, ".")).parts for path in names}

    found, new_keys = NamedPictures([]), dict[PictureFile, str]()
    for naming, at_its_path in exact.items():
        path, name = naming
        candidates = namesakes.get(picture_key(name).casefold(), [])
        if _names_visdial_picture(name, bool(at_its_path), len(candidates)):
            key, files = picture_key(name), candidates
        else:
            fitting = at_its_path or [one for one in candidates if _may_stand_in(one, naming, taken, folders)]
            files = _closest(naming, fitting)
            key = _key(naming, files, candidates)
            new_keys |= dict.fromkeys(files, key)
            if files and not at_its_path and _is_in_other_folder(files[0], name):
                found.elsewhere.setdefault(path, []).append((name, files[0].place))
        if key != picture_key(name):
            found.keys.setdefault(path, {})[name] = key
        if not files:
            found.missing.setdefault(path, []).append(name)
    found.pictures = [replace(one, picture=new_keys[one]) if one in new_keys else one for one in pictures]
    return found


def has_official_name(file: PictureFile) -> bool:
    return bool(_OFFICIAL_NAME.fullmatch(Path(file.member or file.path).name))


def path_of(naming: Naming) -> Path:
    """Where the picture is if its name is a path from the file of dialogs."""
    path, name = naming
    return Path(os.path.normpath(path.parent / users_path(name.replace("\\", "/"))))


def _names_visdial_picture(name: str, is_at_its_path: bool, namesakes: int) -> bool:
    official = _OFFICIAL_NAME.fullmatch(PureWindowsPath(name).name)
    # Twelve digits are COCO's later names, but also those of a video's frames in each of several folders.
    is_frame = bool(official and official[1]) and is_at_its_path and namesakes > 1
    return name.isdecimal() or (bool(official) and not is_frame)


def _may_stand_in(
    file: PictureFile, naming: Naming, taken: set[PictureFile], folders: set[tuple[str, ...]]
) -> bool:
    """July's IMG_0001.jpg must not stand in for June's missing one. `folders` hold the files of dialogs."""
    parts, own = _parts(file), path_of((naming[0], ".")).parts
    if has_official_name(file):
        return False
    if _is_in_other_folder(file, naming[1]) and (file in taken or os.path.isdir(path_of(naming).parent)):  # noqa: PTH112
        return False
    apart = (one for one in folders if one[: len(own)] != own and own[: len(one)] != one)
    return not any(parts[: len(folder)] == folder for folder in apart)


def _is_in_other_folder(file: PictureFile, name: str) -> bool:
    folder = PureWindowsPath(name).parent.name
    return bool(folder) and _folded([folder]) != _folded(_parts(file)[-2:-1])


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


def _folded(parts: Sequence[str]) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)
