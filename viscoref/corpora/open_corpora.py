"""The open corpora of everyday English that the pointer can train on, each read as its owner publishes it."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from viscoref.core.files import read_json, seed_from
from viscoref.core.rejects import all_or_error
from viscoref.corpora.conllu import conllu_documents
from viscoref.corpora.detokenising import from_clusters
from viscoref.corpora.documents import Document, read_documents
from viscoref.corpora.labelled_texts import Label, LabelledText, Place, occurrences, short_forms
from viscoref.corpora.marked_chats import read_marked_chats
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.corpora.rewrites import from_rewrites
from viscoref.dialogs.turns import Turn

Texts = Iterator[LabelledText]
_VALIDATION_SHARE = 0.1
# CANARD's history starts with an article's title, which nobody would type alone.
_OPENINGS = ("Tell me about {}.", "I'd like to know about {}.", "What can you tell me about {}?")


class Corpus(NamedTuple):
    files: str  # a pattern, below the corpus's folder
    read: Callable[[Path], Texts]
    is_labelled: bool = True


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


def read_gap(path: Path) -> Texts:
    """Only one pronoun is labelled, and only if it is one of two names, whose repeats are found here."""
    for row in gap_rows(path):
        turns, start = [Turn("answer", row["Text"])], int(row["Pronoun-offset"])
        pronoun = Place(0, start, start + len(row["Pronoun"]))
        for name, other in (("A", "B"), ("B", "A")):
            if row[f"{name}-coref"].upper() == "TRUE":
                shared = short_forms(row[other])
                forms = [row[name], *(form for form in short_forms(row[name]) if form not in shared)]
                found = occurrences([*forms, row[other]], turns, pronoun)
                own = [_whole_name(one, turns) for one in found if one.text_in(turns) in forms]
                label = (
                    Label(pronoun, PronounType.LISTED, own) if own else Label(pronoun, PronounType.UNLISTED)
                )
                yield LabelledText(row["ID"], turns, [label])


def gap_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


def _whole_name(place: Place, turns: list[Turn]) -> Place:
    """GAP may label "Cassidy" in a text that began with "Cheryl Cassidy"."""
    text = turns[0].text
    before = re.search(r"(?<=[a-z,] )[A-Z][a-z]+ \Z", text[: place.start])
    after = re.match(r" [A-Z][a-z]+\b", text[place.end :])
    if " " in place.text_in(turns):
        return place
    return Place(0, before.start() if before else place.start, place.end + (after.end() if after else 0))


def _gum_splits(folder: Path) -> dict[str, str]:
    sections = (folder / "splits.md").read_text(encoding="utf-8").split("\n## ")[1:]
    return {name: section.split()[0] for section in sections for name in re.findall(r"GUM_\w+", section)}


def _read_gum(path: Path) -> Texts:
    return (_from_document(one, marks_everything=True) for one in conllu_documents(path))


def _read_conll(path: Path) -> Texts:
    """LitBank marks only people, places and the like, and WinoBias only one chain."""
    documents = all_or_error(read_documents(path, lambda one: one, ("clusters",)), path)
    return (_from_document(one, marks_everything=False) for one in documents)


def _from_document(document: Document, marks_everything: bool) -> LabelledText:
    sentences = document.sentences or []
    speakers = document.speakers or [""] * len(sentences)
    dialog = CorefDialog(document.key, "chat", "", sentences, speakers, None, None, None, document.clusters)
    return from_clusters(dialog, marks_everything)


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


def _read_sgd(path: Path) -> Texts:
    for dialog in read_json(path):
        yield LabelledText(
            dialog["dialogue_id"], _alternating([one["utterance"] for one in dialog["turns"]]), []
        )


def _read_topical_chat(path: Path) -> Texts:
    for key, dialog in read_json(path).items():
        yield LabelledText(key, _alternating([one["message"].strip() for one in dialog["content"]]), [])


def _alternating(texts: list[str]) -> list[Turn]:
    return [Turn("answer" if number % 2 else "question", text) for number, text in enumerate(texts)]


CORPORA = {
    "chats": Corpus("*.txt", read_marked_chats),
    "gum": Corpus("dep/*.conllu", _read_gum),
    "litbank": Corpus("coref/conll/*.conll", _read_conll),
    "gap": Corpus("gap-[dv]*.tsv", read_gap),
    "winobias": Corpus("WinoBias/**/*_conll", _read_conll),
    "canard": Corpus("data/release/dev.json", _read_canard),
    "gecor": Corpus("*/CamRest676_annotated.json", _read_gecor),
    "sgd": Corpus("train/*.json", _read_sgd, is_labelled=False),
    "topical-chat": Corpus("conversations/*.json", _read_topical_chat, is_labelled=False),
}
