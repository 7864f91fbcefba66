"""Where the official files are. Such links die often, so `acquire.urls` can replace each one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from viscoref.core.errors import SettingsError


@dataclass(frozen=True)
class Source:
    name: str  # of the local file
    url: str
    git_blob: str | None  # what `git hash-object` gives for the file, where that is known
    pictures: bool
    objects: bool = False  # whether it is COCO's list of each picture's objects


def _dropbox(key: str, name: str, pictures: bool = False) -> Source:
    return Source(name, f"https://www.dropbox.com/s/{key}/{name}?dl=1", None, pictures)


def _vispro(split: str, git_blob: str) -> Source:
    name = f"{split}.vispro.1.1.jsonlines"
    folder = "HKUST-KnowComp/Visual_PCR/19417967514c0c9a3da2a510f291b7482326e4b7/data"
    return Source(name, f"https://raw.githubusercontent.com/{folder}/{name}", git_blob, False)


def _coco(name: str) -> Source:
    return Source(name, f"http://images.cocodataset.org/zips/{name}", None, True)


# The text comes first, so that a dead link there shows before hours go into the pictures.
_SOURCES = (
    _vispro("train", "1834fcf79a32efb01a4f516921e97051bdf5b932"),
    _vispro("val", "de703d377cd3ed3f00f7399001e11ee35c3fca4d"),
    _vispro("test", "0b2f3cac5f1456d3339b0dc199767ec67388f171"),
    Source(
        "vd-ref.jsonlines",
        "https://raw.githubusercontent.com/izhx/Phrase-Grounding-with-Pronoun/"
        "b4844b78d92b0b299346506cc325b20062990029/vd-ref/val.jsonlines",
        None,
        False,
    ),
    _dropbox("3knyk09ko4xekmc", "visdial_1.0_val_dense_annotations.json"),
    _dropbox("1ajjfpepzyt3q4m", "visdial_1.0_train_dense_sample.json"),
    _dropbox("ibs3a0zhw74zisc", "visdial_1.0_val.zip"),
    _dropbox("o7mucbre2zm7i5n", "visdial_1.0_test.zip"),
    _dropbox("ix8keeudqrd8hn8", "visdial_1.0_train.zip"),
    Source(
        "annotations_trainval2014.zip",
        "http://images.cocodataset.org/annotations/annotations_trainval2014.zip",
        None,
        pictures=False,
        objects=True,
    ),
    _dropbox("twmtutniktom7tu", "VisualDialog_val2018.zip", pictures=True),
    _dropbox("mwlrg31hx0430mt", "VisualDialog_test2018.zip", pictures=True),
    _coco("val2014.zip"),
    _coco("train2014.zip"),
)


def official_sources(
    urls: Mapping[str, str],
    with_pictures: bool = False,
    with_objects: bool = False,
    only: Sequence[str] | None = None,
) -> list[Source]:
    """List the files to download. `urls` overrides addresses by file name; checksums still apply."""
    names = [source.name for source in _SOURCES]
    for setting, given in (("urls", urls), ("download_only", only or [])):
        if unknown := [name for name in given if name not in names]:
            raise SettingsError(
                f"params.yaml: acquire.{setting} has the unknown file {unknown[0]!r}; "
                f"use one of {', '.join(names)}"
            )
    for name, url in urls.items():
        if not _is_web_address(url):
            raise SettingsError(
                f"params.yaml: acquire.urls has no http(s) address for {name}; give one, or remove the "
                "entry and put the file into the data folder"
            )
    return [
        replace(source, url=urls.get(source.name, source.url))
        for source in _SOURCES
        if (with_pictures or not source.pictures) and (with_objects or not source.objects)
        if only is None or source.name in only
    ]


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
