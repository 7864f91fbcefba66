"""The texts that the pointer trains and validates on, by corpus, with the evaluation splits kept out."""

import heapq
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.corpora import marked_chats
from viscoref.corpora.detokenising import from_clusters, from_pronoun_labels
from viscoref.corpora.labelled_texts import LabelledText
from viscoref.corpora.open_corpora import CORPORA, read_corpus
from viscoref.pipelines.data.coref_data import CorefData, Texts

# Of each corpus. Validation reads one text at a time, as `resolve` does.
_MAX_VALIDATION_TEXTS = 150


def pointer_texts(data: CorefData, shares: dict[str, float], corpora: Path) -> tuple[Texts, Texts]:
    """Those to train on, and those to validate on. `corpora` has a folder for each open corpus."""
    train: Texts = {
        "vispro": list(map(from_pronoun_labels, data.vispro)),
        "vd-ref": [from_clusters(one, marks_everything=False) for one, _ in data.vd_ref],
        "own": [from_clusters(one, marks_everything=True) for one, _ in data.chats],
    }
    val: Texts = {
        "vispro": [from_pronoun_labels(one) for one in data.val if one.source != "chat"],
        "own": [from_clusters(one, marks_everything=True) for one in data.val if one.source == "chat"],
    }
    for name in (name for name in CORPORA if shares.get(name)):
        folder = marked_chats.FOLDER if name == "chats" else corpora / name
        if not any(folder.glob(CORPORA[name].files)):
            raise InputError(
                f"{folder} lacks the corpus {name}; add it, or set its share in train_coref.corpora to 0"
            )
        texts, val[name] = read_corpus(name, folder)
        train[name] = [one for one in texts if not one.identities & data.excluded]
    return (
        {name: texts for name, texts in train.items() if texts and shares.get(name)},
        {name: _sample(texts) for name, texts in val.items() if texts and shares.get(name)},
    )


def _sample(texts: list[LabelledText]) -> list[LabelledText]:
    labelled = (one for one in texts if one.labels)
    return heapq.nsmallest(_MAX_VALIDATION_TEXTS, labelled, key=lambda one: seed_from("validation", one.key))
