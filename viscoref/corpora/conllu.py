"""CoNLL-U with coreference in `Entity=`, as GUM and CorefUD write it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from viscoref.core.errors import RecordError
from viscoref.core.rejects import Rejection
from viscoref.core.streams import MAX_LOADED_BYTES, read_text
from viscoref.english.analysis import Span

# Comments and blank lines, and then a sentence's first token.
START = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?[\r\n])*1(?:-\d+)?(?:\t[^\t\r\n]*){9}")
_COLUMNS = 10
_NEW_DOCUMENT = re.compile(r"\s*#\s*newdoc\b")
_COMMENT = re.compile(r"#\s*(newdoc\sid|speaker)\s*=\s*(.*)")
# 1-2 spells two words as one, and 8.1 is a word that was left unsaid, which may still end a mention.
_TOKEN_ID = re.compile(r"\d+([-.]\d+)?")
_ENTITIES = re.compile(r"(?:^|\|)Entity=([^|]*)")
# An id is followed by attributes where a mention begins, and stands alone where it ends.
_MARK = re.compile(r"\((?P<opened>[^-()]+)[^()]*(?P<whole>\))?|(?P<closed>[^-()]+)\)")


def conllu_values(path: Path) -> Iterator[tuple[str, dict[str, Any]] | Rejection]:
    """Yield each document's place, and the keys that it would have in JSON Lines."""
    lines = re.split(r"\r\n?|\n", read_text(path, MAX_LOADED_BYTES))
    starts = sorted({0, *(index for index, line in enumerate(lines) if _NEW_DOCUMENT.match(line))})
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        try:
            if (record := _record(enumerate(lines[start:end], start + 1)))["sentences"]:
                yield f"line {start + 1}", record
        except RecordError as error:
            yield Rejection(f"line {start + 1}", str(error))


def _record(lines: Iterable[tuple[int, str]]) -> dict[str, Any]:
    key, sentences, speakers, length = None, [list[str]()], [""], 0
    clusters: dict[str, list[Span]] = defaultdict(list)
    unclosed: dict[str, list[int]] = defaultdict(list)
    for number, written in lines:
        columns = (line := written.strip()).split("\t")
        if comment := _COMMENT.fullmatch(line):
            if comment[1] == "speaker":
                speakers[-1] = comment[2]
            else:
                key = comment[2]
        elif not line and sentences[-1]:
            sentences.append([])
            speakers.append("")
        elif line and not line.startswith("#"):
            if len(columns) != _COLUMNS or not _TOKEN_ID.fullmatch(columns[0]):
                raise RecordError(
                    f"line {number} is no token of CoNLL-U: a number and nine columns, with tabs"
                )
            is_said, entities = columns[0].isdigit(), _ENTITIES.search(columns[-1])
            for mark in _MARK.finditer(entities[1] if entities else ""):
                if mark["opened"]:
                    unclosed[mark["opened"]].append(length)
                if entity := mark["closed"] or (mark["whole"] and mark["opened"]):
                    if not unclosed[entity]:
                        raise RecordError(f"line {number} ends a mention of {entity} that never began")
                    # Of a mention with a gap, e1[1/2] and e1[2/2], the first part stands for the whole.
                    first, (name, _, part) = unclosed[entity].pop(), entity.partition("[")
                    if first < length + is_said and (not part or part.startswith("1/")):
                        clusters[name].append((first, length + is_said - 1))
            sentences[-1] += columns[1:2] * is_said
            length += is_said
    if endless := [entity for entity, firsts in unclosed.items() if firsts]:
        raise RecordError(f"a mention of {endless[0]} never ends")
    kept = len(sentences) - (not sentences[-1])
    return {
        "doc_key": key,
        "sentences": sentences[:kept],
        "speakers": speakers[:kept],
        "clusters": list(clusters.values()),
    }
