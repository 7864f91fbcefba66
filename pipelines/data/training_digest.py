"""A digest of the data that a model's training reads, which a change to test data alone leaves as it is."""

from itertools import chain
from pathlib import Path

import pyarrow.parquet as pq

from viscoref.core.files import file_digest, value_digest
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.ranker_settings import DialogSettings
from viscoref.core.resolver_settings import CorefSettings
from viscoref.corpora.labelled_texts import LABELLED_TEXTS
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.rewrites import REWRITE_CASES
from viscoref.corpora.tables import COREF_DIALOGS, shards, without_options
from viscoref.corpora.trained_on import Identified
from viscoref.pipelines.data.ranking_splits import ranking_evaluation

_RESOLVERS_PARTS = ("coref", "rewrites", "texts", "objects", "boxes")


def training_digest(workspace: Workspace, settings: CorefSettings | DialogSettings) -> str:
    ingested, kept_out = workspace.output("ingest"), []
    files = shards(ingested / "dialogs" / "train")
    if isinstance(settings, CorefSettings):
        files += [
            one for part in _RESOLVERS_PARTS for one in shards(ingested / part) if one.parent.name != "test"
        ]
        kept_out = _kept_out(ingested, settings)
    else:  # the options stage has already kept the evaluation dialogs out
        files += [one for one in shards(workspace.output("options")) if one.parent.name != "val"]
    named = {picture for path in files for picture in _pictures(path)}
    pictures = PICTURE_FILES.read(workspace.output("acquire") / "pictures.parquet")
    return value_digest(
        [(path.parent.name, path.name, file_digest(path)) for path in files],
        kept_out,
        {one.picture: one.digest for one in pictures if one.picture in named},
        [read_manifest(workspace.output(stage)).summary.get("recipe") for stage in ("analyse", "detect")],
        workspace.settings.model_dump(include={"select", "detect"}),
    )


def _kept_out(ingested: Path, settings: CorefSettings) -> list[str]:
    """The identities that training dialogs share with test dialogs, and for which they are left out."""

    def labelled(split: str) -> "chain[Identified]":
        return chain(
            COREF_DIALOGS.read_folder(ingested / "coref" / split),
            REWRITE_CASES.read_folder(ingested / "rewrites" / split),
            LABELLED_TEXTS.read_folder(ingested / "texts" / split),
        )

    test = {name for one in labelled("test") for name in one.identities}
    test |= ranking_evaluation(ingested / "dialogs") if settings.keep_out_visdial else set()
    training = chain(
        labelled("train"), chain.from_iterable(map(without_options, shards(ingested / "dialogs" / "train")))
    )
    return sorted({name for one in training for name in one.identities & test})


def _pictures(path: Path) -> list[str]:
    has_pictures = "picture" in pq.read_schema(path).names
    return pq.read_table(path, columns=["picture"])[0].to_pylist() if has_pictures else []
