"""Which strings' noun phrases are ever used. Parsing takes Stanza far longer than tagging.

The select stage and surveys use those of the selected dialogs. The resolver's training uses those of the
dialogs that are labelled with clusters. The ranker needs only tags.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from viscoref.core.settings import SelectSettings
from viscoref.corpora.records import string_id
from viscoref.corpora.tables import COREF_DIALOGS, plain_table, shards, without_options

_STRING_IDS = plain_table("string_ids", 1, {"id": pa.int64()})


def write_parsed_strings(ingested: Path, settings: SelectSettings, target: Path) -> None:
    ids = {
        string_id(text)
        for shard in shards(ingested / "dialogs")
        for dialog in without_options(shard)
        if settings.min_pronouns <= len(dialog.pronouns) <= settings.max_pronouns
        for text in (dialog.caption, *dialog.turns)
    }
    labelled = COREF_DIALOGS.read_folder(ingested / "coref" / "train")
    ids.update(string_id(" ".join(sentence)) for dialog in labelled for sentence in dialog.sentences)
    _STRING_IDS.write_arrow(target, pa.table([sorted(ids)], schema=_STRING_IDS.schema))


def read_parsed_strings(path: Path) -> NDArray[np.int64]:
    return np.asarray(_STRING_IDS.read_arrow(path)["id"], np.int64)
