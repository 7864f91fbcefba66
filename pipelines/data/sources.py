"""Where the official files are. Such links die often, so `acquire.urls` can replace each one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from viscoref.core.errors import SettingsError
from viscoref.core.params import Settings
from viscoref.core.resolver_settings import FineTunedSettings


@dataclass(frozen=True)
class Source:
    name: str  # of the local file
    url: str
    git_blob: str | None  # what `git hash-object` gives for the file, where that is known
    pictures: bool
    objects: bool = False  # whether it is COCO's list of each picture's objects
    sha256: str | None = None
    corpus: str | None = None  # the open corpus that it is a file of
    optional: bool = False  # whether a run can do without it


def _dropbox(key: str, name: str, pictures: bool = False, optional: bool = False) -> Source:
    return Source(name, f"https://www.dropbox.com/s/{key}/{name}?dl=1", None, pictures, optional=optional)


def _vispro(split: str, git_blob: str) -> Source:
    name = f"{split}.vispro.1.1.jsonlines"
    folder = "HKUST-KnowComp/Visual_PCR/19417967514c0c9a3da2a510f291b7482326e4b7/data"
    return Source(name, f"https://raw.githubusercontent.com/{folder}/{name}", git_blob, False)


def _coco(name: str, sha256: str) -> Source:
    return Source(name, f"http://images.cocodataset.org/zips/{name}", None, True, sha256=sha256)


# The text comes first, so that a dead link there shows before hours go into the pictures.
# COCO's digests are those that TensorFlow Datasets lists.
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
        optional=True,
    ),
    _dropbox("3knyk09ko4xekmc", "visdial_1.0_val_dense_annotations.json", optional=True),
    _dropbox("1ajjfpepzyt3q4m", "visdial_1.0_train_dense_sample.json", optional=True),
    _dropbox("ibs3a0zhw74zisc", "visdial_1.0_val.zip"),
    _dropbox("o7mucbre2zm7i5n", "visdial_1.0_test.zip", optional=True),
    _dropbox("ix8keeudqrd8hn8", "visdial_1.0_train.zip"),
    Source(
        "annotations_trainval2014.zip",
        "http://images.cocodataset.org/annotations/annotations_trainval2014.zip",
        None,
        pictures=False,
        objects=True,
        sha256="031296bbc80c45a1d1f76bf9a90ead27e94e99ec629208449507a4917a3bf009",
        optional=True,
    ),
    _dropbox("twmtutniktom7tu", "VisualDialog_val2018.zip", pictures=True),
    _dropbox("mwlrg31hx0430mt", "VisualDialog_test2018.zip", pictures=True, optional=True),
    _coco("val2014.zip", "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0"),
    _coco("train2014.zip", "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775"),
)

CORPUS_FILES = Path(__file__).with_name("corpus_files.tsv")  # each one's corpus, path and SHA-256
# Each open corpus's repository and commit.
CORPUS_COMMITS = {
    "gum": "amir-zeldes/gum/72ce5ac14978a324c2fd18d49484e65292cbe316",
    "litbank": "dbamman/litbank/3e50db0ffc033d7ccbb94f4d88f6b99210328ed8",
    "gap": "google-research-datasets/gap-coreference/83135f26025cdd705c04f77e940d0c9201116b80",
    "winobias": "uclanlp/corefBias/0bce984dd081bbc10b0622f326727a024c607895",
    "canard": "aagohary/canard/da8639cee97a50b3c62dc4d7e800c93675731186",
    "gecor": "terryqj0107/GECOR/dc7d9d805b0c34240941e8d359eecc7b75bd7a9e",
}


def wanted_corpora(settings: Settings) -> set[str]:
    """The open corpora that are downloaded unless the data folder has them."""
    variants = map(
        settings.coref_variant, settings.run.coref if settings.acquire.source == "download" else []
    )
    pointers = (one for one in variants if isinstance(one, FineTunedSettings) and one.pointer_share)
    return {
        name for one in pointers for name, share in one.corpora.items() if share and name in CORPUS_COMMITS
    }


def corpus_sources(name: str, urls: Mapping[str, str]) -> dict[str, Source]:
    """A corpus's files, by their paths in its repository. `urls` may have a mirror of that repository."""
    root = urls.get(name, f"https://raw.githubusercontent.com/{CORPUS_COMMITS[name]}").rstrip("/")
    lines = CORPUS_FILES.read_text(encoding="utf-8").splitlines()
    return {
        path: Source(Path(path).name, f"{root}/{quote(path)}", None, False, sha256=sha256, corpus=name)
        for corpus, path, sha256 in map(str.split, lines)
        if corpus == name
    }


def official_sources(
    urls: Mapping[str, str],
    with_pictures: bool = False,
    with_objects: bool = False,
    only: Sequence[str] | None = None,
) -> list[Source]:
    """List the files to download. `urls` overrides addresses by file name; checksums still apply."""
    files = [source.name for source in _SOURCES]
    for setting, given, names in (
        ("urls", urls, [*files, *CORPUS_COMMITS]),
        ("download_only", only or [], files),
    ):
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
