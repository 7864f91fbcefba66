"""CoNLL-U with coreference in `Entity=`, as GUM and CorefUD write it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from viscoref.core.errors import RecordError
from viscoref.core.streams import MAX_LOADED_BYTES, read_text
from viscoref.corpora.documents import Document
from viscoref.english.analysis import Span

_NEW_DOCUMENT = re.compile(r"^(?=# ?newdoc\b)", re.MULTILINE)
_COMMENT = re.compile(r"# ?(newdoc id|speaker) ?= ?(.*)")
_ENTITIES = re.compile(r"(?:^|\|)Entity=([^|]*)")
# An id is followed by attributes where a mention begins, and stands alone where it ends.
_MARK = re.compile(r"\((?P<opened>[^-()]+)[^()]*(?P<whole>\))?|(?P<closed>[^-()]+)\)")


def conllu_documents(path: Path) -> Iterator[Document]:
    for text in _NEW_DOCUMENT.split(read_text(path, MAX_LOADED_BYTES)):
        if (document := _document(path.stem, text)).length:
            yield document


def _document(key: str, text: str) -> Document:
    sentences, speakers, length = [list[str]()], [""], 0
    clusters: dict[str, list[Span]] = defaultdict(list)
    unclosed: dict[str, list[int]] = defaultdict(list)
    for line in text.splitlines():
        columns = line.split("\t")
        if comment := _COMMENT.fullmatch(line):
            if comment[1] == "speaker":
                speakers[-1] = comment[2]
            else:
                key = comment[2]
        elif not line.strip() and sentences[-1]:
            sentences.append([])
            speakers.append("")
        # 1-2 spells two words as one, and 8.1 is a word that was left unsaid, which may still end a mention.
        elif re.fullmatch(r"\d+(\.\d+)?", columns[0]):
            is_said, entities = columns[0].isdigit(), _ENTITIES.search(columns[-1])
            for mark in _MARK.finditer(entities[1] if entities else ""):
                if mark["opened"]:
                    unclosed[mark["opened"]].append(length)
                if entity := mark["closed"] or (mark["whole"] and mark["opened"]):
                    if not unclosed[entity]:
                        raise RecordError(f"{key} ends a mention of {entity} that never began")
                    if (first := unclosed[entity].pop()) < length + is_said:
                        clusters[entity].append((first, length + is_said - 1))
            sentences[-1] += columns[1:2] * is_said
            length += is_said
    kept = len(sentences) - (not sentences[-1])
    return Document(key, sentences[:kept], speakers[:kept], list(clusters.values()))
