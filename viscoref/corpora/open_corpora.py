"""The open corpora of everyday English that the pointer can train on, each read as its owner publishes it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from viscoref.core.files import read_json, seed_from
from viscoref.core.rejects import all_or_error
from viscoref.core.streams import MAX_LOADED_BYTES, read_text
from viscoref.corpora.detokenising import from_clusters
from viscoref.corpora.documents import read_documents
from viscoref.corpora.gap import read_gap
from viscoref.corpora.labelled_texts import LabelledText
from viscoref.corpora.marked_chats import read_marked_chats
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.rewrites import from_rewrites
from viscoref.dialogs.turns import Turn

Texts = Iterator[LabelledText]
_VALIDATION_SHARE = 0.1
_GUM_SPLITS = "splits.md"
# CANARD's history starts with an article's title, which nobody would type alone.
_OPENINGS = ("Tell me about {}.", "I'd like to know about {}.", "What can you tell me about {}?")


class Corpus(NamedTuple):
    files: str  # a pattern, below the corpus's folder
    read: Callable[[Path], Texts]


def read_corpus(name: str, folder: Path) -> tuple[list[LabelledText], list[LabelledText]]:
    """The texts to train on, and those to validate on. No test split is among them."""
    corpus, split = CORPORA[name], _gum_splits(folder) if name == "gum" else {}
    parts: dict[str, list[LabelledText]] = defaultdict(list)
    for path in sorted(folder.glob(corpus.files)):
        for text in corpus.read(path):
            is_drawn = (
                name in ("chats", "canard", "gecor") and seed_from(text.key) % 100 < 100 * _VALIDATION_SHARE
            )
            is_validation = is_drawn or path.name == "gap-validation.tsv"
            parts[split.get(text.key, "dev" if is_validation else "train")].append(text)
    return parts["train"], parts["dev"]


def corpus_files(name: str, folder: Path) -> list[Path]:
    """The files that are read. There are none if the folder lacks the corpus."""
    files = sorted(folder.glob(CORPORA[name].files))
    return [*files, folder / _GUM_SPLITS] if files and name == "gum" else files


def _gum_splits(folder: Path) -> dict[str, str]:
    sections = read_text(folder / _GUM_SPLITS, MAX_LOADED_BYTES).split("\n## ")[1:]
    return {name: section.split()[0] for section in sections for name in re.findall(r"GUM_\w+", section)}


def _read_clusters(path: Path, marks_everything: bool = False) -> Texts:
    """LitBank marks only people, places and the like, and WinoBias only one chain."""
    for document in all_or_error(read_documents(path, lambda one: one, ("clusters",)), path):
        sentences = document.sentences or []
        speakers = document.speakers or [""] * len(sentences)
        dialog = CorefDialog(
            document.key, "chat", "", sentences, speakers, None, None, None, document.clusters
        )
        yield from_clusters(dialog, marks_everything)


def _read_canard(path: Path) -> Texts:
    dialogs: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for question in read_json(path):
        dialogs[question["QuAC_dialog_id"]].append(question)
    for key, questions in dialogs.items():
        last = max(questions, key=lambda one: one["Question_no"])
        title, _, *history = last["History"]
        opening = _OPENINGS[seed_from(title) % len(_OPENINGS)].format(re.sub(r" \(.*\)$", "", title))
        turns = [Turn("question", opening), *_alternating([*history, last["Question"]])]
        yield from_rewrites(key, turns, {len(one["History"]) - 1: one["Rewrite"] for one in questions})


def _read_gecor(path: Path) -> Texts:
    for number, dialog in enumerate(read_json(path)):
        texts, rewrites = list[str](), {}
        for one in dialog["dial"]:
            rewrites[len(texts)] = one["usr"]["transcript_complete"]
            texts += [
                one["usr"]["transcript_with_coreference"] or one["usr"]["transcript"],
                one["sys"]["sent"],
            ]
        yield from_rewrites(f"gecor:{number}", _alternating(texts), rewrites)


def _alternating(texts: list[str]) -> list[Turn]:
    return [Turn("answer" if number % 2 else "question", text) for number, text in enumerate(texts)]


CORPORA = {
    "chats": Corpus("*.txt", read_marked_chats),
    "gum": Corpus("dep/*.conllu", partial(_read_clusters, marks_everything=True)),
    "litbank": Corpus("coref/conll/*.conll", _read_clusters),
    "gap": Corpus("gap-[dv]*.tsv", read_gap),
    "winobias": Corpus("WinoBias/**/*_conll", _read_clusters),
    "canard": Corpus("data/release/dev.json", _read_canard),
    "gecor": Corpus("*/CamRest676_annotated.json", _read_gecor),
}
