"""Telling the resolver's formats apart by their content, and reading whichever a command is given."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from viscoref.core.errors import InputError
from viscoref.core.progress import counted, warn
from viscoref.core.rejects import all_or_error
from viscoref.core.streams import read_start
from viscoref.corpora.chats import chat_dialog, partly_marked, unknown_pronouns, with_known_pronouns
from viscoref.corpora.conll import Title
from viscoref.corpora.documents import Document, has_columns, read_documents
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.vispro import read_vd_ref, read_whole_vispro

LabelledFormat = Literal["vispro", "vd-ref", "chats", "rewrites"]

# In this order, because VisPro has the keys of chats too.
_LABEL_KEYS: dict[LabelledFormat, Sequence[str]] = {
    "vd-ref": ["text_ref"],
    "vispro": ["pronoun_info"],
    "chats": ["sentences", "clusters"],
    "rewrites": ["(?i:rewrite)"],
}
# These show VisPro even where its labels were taken out.
_VISPRO_KEYS = ("pronoun_info", "correct_caption_NPs", "object_detection", "image_file")


def labelled_format(path: Path) -> LabelledFormat | None:
    """The format of a file that has labels for the resolver."""
    start = read_start(path)
    if has_columns(start):
        return "chats"
    return next(
        (name for name, keys in _LABEL_KEYS.items() if all(has_key(start, [key]) for key in keys)), None
    )


def read_coref_dialogs(path: Path, labelled: bool) -> tuple[list[CorefDialog], dict[str, Title]]:
    """Read every dialog, and the titles that CoNLL gives them, by key. A bad record is an error."""
    if labelled_format(path) == "vd-ref":
        if labelled:
            raise InputError(f"{path} is VD-Ref, which labels no pronoun's links; use `score clusters`")
        return list(all_or_error(read_vd_ref(path), path)), {}
    if has_key(read_start(path), _VISPRO_KEYS):
        return read_whole_vispro(path, labelled), {}
    records = read_documents(path, lambda one: (chat_dialog(one), one.title), ("clusters",) * labelled)
    chats = list(all_or_error(records, path))
    if not chats:
        raise InputError(f"{path} has no dialogs; give a file of VisPro, VD-Ref or chats")
    dialogs = list(all_or_error(with_known_pronouns([chat for chat, _ in chats]), path))
    if labelled and (unknown := sum(map(unknown_pronouns, dialogs))):
        warn(partly_marked(path, unknown))
    return dialogs, {chat.key: title for chat, title in chats if title}


def read_clusters(path: Path, predicted: bool) -> list[Document]:
    """Read every document. A file of predictions may hold the gold clusters too, so its own come first."""
    if labelled_format(path) == "vd-ref":
        dialogs = all_or_error(read_vd_ref(path), path)
        documents = [Document(one.key, one.sentences, one.speakers, one.clusters) for one in dialogs]
    else:
        keys = ("predicted_clusters", "clusters") if predicted else ("clusters",)
        documents = list(all_or_error(read_documents(path, lambda one: one, keys), path))
    if not documents:
        raise InputError(f"{path} has no documents; give CoNLL-2012, CoNLL-U, or JSON Lines with clusters")
    if not predicted and not any(cluster for one in documents for cluster in one.clusters or []):
        warn(f"{path} marks no mention, so every score is 0; check that it is the gold file")
    if repeating := [one.key for one in documents if _repeats_a_mention(one)]:
        warn(
            f"{path}: {counted(len(repeating), 'document lists', 'documents list')} a mention twice, such as "
            f"{repeating[0]}; it counts once, in the cluster that begins first"
        )
    return documents


def _repeats_a_mention(document: Document) -> bool:
    mentions = [span for cluster in document.clusters or [] for span in cluster]
    return len(set(mentions)) < len(mentions)


def has_key(text: str, keys: Sequence[str]) -> bool:
    return bool(re.search(rf'"(?:{"|".join(keys)})"\s*:', text))
