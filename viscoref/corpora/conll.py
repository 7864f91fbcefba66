"""CoNLL-2012's columns: one token a line, with its mentions in the last column."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from viscoref.core.errors import InputError, RecordError
from viscoref.core.rejects import Rejection
from viscoref.core.streams import MAX_LOADED_BYTES, read_text
from viscoref.english.analysis import Span

BEGIN = re.compile(r"^[ \t\ufeff]*# ?begin document", re.MULTILINE)
_END = re.compile(r"# ?end document")
_TITLE = re.compile(r"(?:\((?P<name>.*)\)|(?P<bare>.*?))(?:;\s*(?:part\s+(?P<part>\d{1,9}))?)?")
_MARK = re.compile(r"\((\d+)\)|\((\d+)|(\d+)\)")
_ENTITY = re.compile(r"[(*]|[-_]$")
_NO_MENTION = ("-", "_", "*")
_WORD_COLUMN, _SPEAKER_COLUMN = 3, 9

# A document's name, and the number of its part.
Title = tuple[str, int]


@dataclass
class _Reading:
    """One document, line by line."""

    sentences: list[list[list[str]]] = field(default_factory=lambda: [[]])  # each token's columns
    length: int = 0
    clusters: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    # For each cluster, the first token and the line of its mentions that have not ended yet.
    unclosed: dict[str, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, number: int, line: str) -> None:
        if not line:
            self.sentences.append([])
            return
        # Between tabs, a word or a speaker may have a space in it.
        has_tabs = line.count("\t") > _WORD_COLUMN
        columns = list(map(str.strip, line.split("\t"))) if has_tabs else _with_whole_speaker(line.split())
        marks = "" if columns[-1] in _NO_MENTION else columns[-1]
        if _MARK.sub("", marks).strip("|"):
            raise RecordError(f"line {number} ends in {marks!r:.40}, and not in - or in marks such as (1|(2)")
        for whole, opened, closed in _MARK.findall(marks):
            if whole or opened:
                self.unclosed[whole or opened].append((self.length, number))
            if cluster := whole or closed:
                if not self.unclosed[cluster]:
                    raise RecordError(f"line {number} ends a mention of cluster {cluster} that never began")
                self.clusters[cluster].append((self.unclosed[cluster].pop()[0], self.length))
        self.sentences[-1].append(columns)
        self.length += 1

    def record(self) -> dict[str, Any]:
        if lines := [number for mentions in self.unclosed.values() for _, number in mentions]:
            raise RecordError(f"the mention that begins on line {min(lines)} never ends")
        sentences = [one for one in self.sentences if one]
        record: dict[str, Any] = {"clusters": list(self.clusters.values())}
        # The last column is never the word or the speaker, so a narrower file has none.
        width = min((len(columns) for one in sentences for columns in one), default=0)
        if width - 1 <= _SPEAKER_COLUMN < max((len(one[0]) for one in sentences), default=0) - 1:
            raise RecordError(f"a line has only {width} columns, and others name a speaker; complete it")
        if width - 1 > _WORD_COLUMN:
            record["sentences"] = [[columns[_WORD_COLUMN] for columns in one] for one in sentences]
        if width - 1 > _SPEAKER_COLUMN:
            record["speakers"] = [one[0][_SPEAKER_COLUMN] for one in sentences]
        return record


def _with_whole_speaker(columns: list[str]) -> list[str]:
    """A speaker such as "Guest 1" goes on up to the column of named entities."""
    after = (at for at in range(_SPEAKER_COLUMN + 1, len(columns) - 1) if _ENTITY.match(columns[at]))
    if end := next(after, None):
        columns[_SPEAKER_COLUMN:end] = [" ".join(columns[_SPEAKER_COLUMN:end])]
    return columns


def has_conll_name(path: PurePath) -> bool:
    """OntoNotes ends its files in ".v4_gold_conll"."""
    return path.suffix.lower().endswith("conll")


def conll_values(path: Path) -> Iterator[tuple[str, tuple[Title, dict[str, Any]]] | Rejection]:
    """Yield each document's place, and its title with the keys that it would have in JSON Lines."""
    lines = re.split(r"\r\n?|\n", read_text(path, MAX_LOADED_BYTES))
    starts = [index for index, line in enumerate(lines) if BEGIN.match(line)]
    if stray := _first_token_line(enumerate(lines[: min(starts, default=None)], 1)):
        raise InputError(f'{path}, line {stray} is in no document; put "#begin document (name)" before it')
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        try:
            record = _record(enumerate(lines[start + 1 : end], start + 2))
        except RecordError as error:
            yield Rejection(f"line {start + 1}", str(error))
        else:
            yield f"line {start + 1}", (_title(lines[start]), record)


def conll_text(
    title: Title, sentences: Sequence[Sequence[str]], speakers: Sequence[str], clusters: Iterable[list[Span]]
) -> str:
    """One document in twelve columns. Those of the parse, the senses and the entities are blank."""
    (name, part), marks, token = title, _marks(clusters), 0
    if "\n" in name or "\r" in name:
        raise InputError(f"the key {name!r:.40} has a line break, which CoNLL can't hold; rename it")
    lines = [f"#begin document ({name}); part {part:03d}"]
    for sentence, speaker in zip(sentences, speakers, strict=True):
        for index, word in enumerate(sentence):
            # A line that begins with "#" would be a comment.
            columns = [name.lstrip("#"), str(part), str(index), word, "-", "*", "-", "-", "-", speaker, "*"]
            lines.append("\t".join("_".join(one.split()) or "-" for one in (*columns, marks[token])))
            token += 1
        lines += [""] * bool(sentence)
    return "\n".join([*lines, "#end document", ""])


def _title(line: str) -> Title:
    found = _TITLE.fullmatch(BEGIN.sub("", line).strip())
    assert found, "the pattern fits any line"
    return found["name"] or found["bare"] or "", int(found["part"] or 0)


def _record(lines: Iterator[tuple[int, str]]) -> dict[str, Any]:
    reading = _Reading()
    for number, line in lines:
        if _END.match(line := line.strip()):
            if stray := _first_token_line(lines):
                raise RecordError(f'line {stray} comes after its "#end document"')
            return reading.record()
        if not line.startswith("#"):
            reading.add(number, line)
    raise RecordError('the document has no "#end document"')


def _first_token_line(lines: Iterable[tuple[int, str]]) -> int | None:
    return next((number for number, line in lines if line.strip()[:1] not in ("", "#")), None)


def _marks(clusters: Iterable[list[Span]]) -> dict[int, str]:
    """Each token's last column. Ends come first, so that one can't close a mention that begins there."""
    ends: dict[int, list[str]] = defaultdict(list)
    starts: dict[int, list[str]] = defaultdict(list)
    mentions = [(first, last, number) for number, cluster in enumerate(clusters) for first, last in cluster]
    for first, last, number in sorted(mentions, key=lambda one: (one[0], -one[1])):
        starts[first].append(f"({number})" if first == last else f"({number}")
        if first < last:
            ends[last].insert(0, f"{number})")
    return defaultdict(str, {token: "|".join(ends[token] + starts[token]) for token in {*ends, *starts}})
