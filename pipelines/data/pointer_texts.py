"""The texts that the pointer trains and validates on, by corpus, with the evaluation splits kept out."""

import heapq
from pathlib import Path

from viscoref.chats import FOLDER
from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.core.progress import counted, say, warn
from viscoref.corpora.chats import unknown_pronouns
from viscoref.corpora.detokenising import from_clusters, from_pronoun_labels
from viscoref.corpora.labelled_texts import LABELLED_TEXTS, LabelledText
from viscoref.corpora.open_corpora import CORPORA, read_corpus
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.rewrites import from_case
from viscoref.pipelines.data.coref_data import CorefData, Texts

# Of each corpus. Validation reads one text at a time, as `resolve` does.
_MAX_VALIDATION_TEXTS = 150


def pointer_texts(data: CorefData, shares: dict[str, float], ingested: Path) -> tuple[Texts, Texts]:
    """Those to train on, and those to validate on."""
    rewritten = [text for text in map(from_case, data.rewrites) if text.labels]
    if data.rewrites:
        say(f"{len(rewritten):,} of {counted(len(data.rewrites), 'rewrite')} show what a pronoun stands for")
    train: Texts = {
        "vispro": list(map(from_pronoun_labels, data.vispro)),
        "vd-ref": [from_clusters(one, marks_everything=False) for one, _ in data.vd_ref],
        "own": [*(_from_chat(one) for one, _ in data.chats), *rewritten],
    }
    val: Texts = {
        "vispro": [from_pronoun_labels(one) for one in data.val if one.source != "chat"],
        "own": [
            *(_from_chat(one) for one in data.val if one.source == "chat"),
            *map(from_case, data.val_rewrites),
        ],
    }
    for name in (name for name in CORPORA if shares.get(name)):
        texts, val[name] = _open_corpus(name, ingested)
        if not texts:
            warn(
                f"the corpus {name} is left out, because the data folder has no corpora/{name}; "
                "add it, or set acquire.source to download"
            )
        train[name] = [one for one in texts if not one.identities & data.excluded]
    train = {name: own for name, own in train.items() if shares.get(name) and any(one.labels for one in own)}
    val = {name: sample for name, own in val.items() if shares.get(name) and (sample := _sample(own))}
    if not train:
        raise InputError(
            "no corpus with a share in train_coref.corpora has a labelled pronoun; "
            "add one, or set train_coref.pointer_share to 0"
        )
    if not (val or data.val):
        raise InputError("no rewrite for choosing the checkpoint labels a pronoun; add more as val.jsonl")
    return train, val


def _from_chat(chat: CorefDialog) -> LabelledText:
    return from_clusters(chat, marks_everything=not unknown_pronouns(chat))


def _open_corpus(name: str, ingested: Path) -> tuple[list[LabelledText], list[LabelledText]]:
    if name == "chats":
        return read_corpus(name, FOLDER)
    train, val = (
        list(LABELLED_TEXTS.read_folder(ingested / "texts" / one / name)) for one in ("train", "val")
    )
    return train, val


def _sample(texts: list[LabelledText]) -> list[LabelledText]:
    labelled = (one for one in texts if one.labels)
    return heapq.nsmallest(_MAX_VALIDATION_TEXTS, labelled, key=lambda one: seed_from("validation", one.key))
