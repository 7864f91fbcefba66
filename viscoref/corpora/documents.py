"""Tokenised texts with clusters of mentions, from JSON Lines, CoNLL-2012, CoNLL-U or GAP's tables."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from viscoref.core.errors import RecordError
from viscoref.core.rejects import Record, Rejection
from viscoref.core.streams import json_values, parse_records, read_start
from viscoref.corpora import conllu, gap
from viscoref.corpora.conll import BEGIN, Title, conll_values, has_conll_name
from viscoref.corpora.vispro import check_spans
from viscoref.dialogs.records import dialog_id
from viscoref.english.analysis import Span


@dataclass(frozen=True)
class Document:
    """Spans are inclusive, over all sentences. What the file lacks is None."""

    key: str
    sentences: list[list[str]] | None
    speakers: list[str] | None  # one for each sentence
    clusters: list[list[Span]] | None
    title: Title | None = None  # if it came from CoNLL
    pool_length: int = 0  # the tokens of a prediction's negatives, whose offsets follow the text's
    has_subwords: bool = False  # as the JSON Lines of BERT's and SpanBERT's resolvers do

    @property
    def length(self) -> int | None:
        return None if self.sentences is None else sum(map(len, self.sentences))


class _RawDocument(BaseModel):
    # Given a limit, pydantic also refuses half a surrogate pair, which no file can store.
    model_config = ConfigDict(coerce_numbers_to_str=True, str_max_length=10_000)

    doc_key: str
    sentences: list[list[str]] | None = None
    speakers: list[str | list[str]] | None = None
    clusters: list[list[Span]] | None = None
    cdd_sentences: list[list[str]] = []
    subtoken_map: Any = None


def read_documents(
    path: Path, convert: Callable[[Document], Record], clusters_from: tuple[str, ...], unnamed: str = ""
) -> Iterator[Record | Rejection]:
    """Yield `convert` of each document. The file's content says which format it has.

    The clusters are under the first of the keys `clusters_from` that a record has; with no keys, they are
    left unread. A record with no key of its own gets its number, after `unnamed`.
    """
    numbers, values = count(1), _reader_of(path)

    def parse(value: Any) -> tuple[str, Record]:
        title, record = value if values is conll_values else (None, value)
        number = next(numbers)
        if isinstance(record, dict):
            key = conll_key(title) if title else record.get("doc_key")
            labels = next((record[name] for name in clusters_from if record.get(name) is not None), None)
            if clusters_from and labels is None:
                raise RecordError(f"it has no {' or '.join(clusters_from)}; write [] if there are none")
            if key is None:
                key = str(dialog_id(record, 0) or f"{unnamed}{number}")
            record = record | {"doc_key": key, "clusters": labels}
        document = _document(_RawDocument.model_validate(record), title)
        return document.key, convert(document)

    for found in parse_records(values(path), parse, lambda pair: f"the document {pair[0]}"):
        yield found if isinstance(found, Rejection) else found[1]


def has_columns(start: str) -> bool:
    """Whether a file that starts so is CoNLL-2012, CoNLL-U or GAP's."""
    return bool(BEGIN.search(start) or conllu.START.match(start) or gap.HEADER.match(start))


def _reader_of(path: Path) -> Callable[[Path], Iterable[tuple[str, Any] | Rejection]]:
    start = read_start(path)
    if BEGIN.search(start):
        return conll_values
    if conllu.START.match(start) or path.suffix.lower() == ".conllu":
        return conllu.conllu_values
    if gap.HEADER.match(start) or path.suffix.lower() == ".tsv":
        return gap.gap_values
    return conll_values if has_conll_name(path) else json_values


def conll_key(title: Title) -> str:
    name, part = title
    return f"{name}_{part}" if part else name


def disjoint_clusters(clusters: list[list[Span]]) -> list[list[Span]]:
    """The clusters in reading order, with each mention once: in the first cluster that has it."""
    seen: set[Span] = set()
    kept = []
    for cluster in sorted(sorted(set(one)) for one in clusters):
        if own := [span for span in cluster if span not in seen]:
            kept.append(own)
            seen.update(own)
    return kept


def _document(raw: _RawDocument, title: Title | None) -> Document:
    mentions = [span for cluster in raw.clusters or [] for span in cluster]
    pool_length = sum(map(len, raw.cdd_sentences))
    if raw.sentences is not None:
        check_spans("clusters", mentions, sum(map(len, raw.sentences)) + pool_length)
    elif wrong := next((span for span in mentions if not 0 <= span[0] <= span[1]), None):
        raise RecordError(f"clusters has {list(wrong)}, which is no inclusive span of tokens")
    speakers = None
    if raw.speakers is not None and raw.sentences is not None:
        if len(raw.speakers) != len(raw.sentences):
            raise RecordError(f"{len(raw.sentences)} sentences have {len(raw.speakers)} entries in speakers")
        speakers = [one if isinstance(one, str) else next(iter(one), "") for one in raw.speakers]
    has_subwords = bool(raw.subtoken_map) or any(one[:1] == ["[CLS]"] for one in raw.sentences or [])
    return Document(raw.doc_key, raw.sentences, speakers, raw.clusters, title, pool_length, has_subwords)
