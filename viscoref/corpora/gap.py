"""GAP's tables: a passage, one of its pronouns, and whether that is either of two names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError, RecordError
from viscoref.core.rejects import Rejection, all_or_error
from viscoref.core.streams import MAX_LOADED_BYTES, parse_records, read_text
from viscoref.corpora.labelled_texts import Label, LabelledText, Place, occurrences, short_forms
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import Turn
from viscoref.english.analysis import Span
from viscoref.english.tokens import tokenise

HEADER = re.compile(r"\s*+[^{\r\n]*\bPronoun.offset\b", re.IGNORECASE)
_COLUMNS = ("ID", "Text", "Pronoun", "Pronoun-offset", "A", "A-offset", "A-coref", "B", "B-offset", "B-coref")

Row = dict[str, str]


def gap_rows(path: Path) -> list[Row]:
    return list(all_or_error(parse_records(_lines(path), _checked, None), path))


def read_gap(path: Path) -> Iterator[LabelledText]:
    """Only one pronoun is labelled, and only if it is one of two names."""
    for row in gap_rows(path):
        for name, other in ("AB", "BA"):
            if _is_meant(row, name):
                own = _repeats(row, name, other)
                label = Label(
                    _place(row, "Pronoun"), PronounType.LISTED if own else PronounType.UNLISTED, own or ()
                )
                yield LabelledText(row["ID"], [Turn("answer", row["Text"])], [label])


def gap_values(path: Path) -> Iterator[tuple[str, dict[str, Any]] | Rejection]:
    """Yield each row's place, and the keys that it would have in JSON Lines."""
    for place, row in _lines(path):
        try:
            yield place, _record(_checked(row))
        except RecordError as error:
            yield Rejection(place, str(error))


def _record(row: Row) -> dict[str, Any]:
    tokens = tokenise(row["Text"])

    def span(place: Place) -> Span:
        touched = [at for at, (start, end) in enumerate(tokens) if start < place.end and place.start < end]
        return touched[0], touched[-1]

    clusters = []
    for name, other in ("AB", "BA"):
        places = [named := _place(row, name)]
        if _is_meant(row, name):
            places += [one for one in _repeats(row, name, other) if not one.overlaps(named)]
            places.append(_place(row, "Pronoun"))
        clusters.append(sorted(map(span, places)))
    words = [row["Text"][start:end] for start, end in tokens]
    return {"doc_key": row["ID"] or None, "sentences": [words], "clusters": clusters}


def _lines(path: Path) -> Iterator[tuple[str, Row]]:
    lines = enumerate(re.split(r"\r\n?|\n", read_text(path, MAX_LOADED_BYTES)), 1)
    rows = [(number, line.split("\t")) for number, line in lines if line.strip()]
    header = [_unquoted(name).strip().lower() for _, names in rows[:1] for name in names]
    if missing := [name for name in _COLUMNS if name.lower() not in header]:
        raise InputError(f"{path} lacks GAP's column {missing[0]}; name it in the first line, between tabs")
    for number, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        yield f"line {number}", {name: row.get(name.lower(), "") for name in _COLUMNS}


def _checked(written: Row) -> Row:
    """GAP quotes nothing, but a spreadsheet does. The offsets show which it was."""
    row = {name: cell if name == "Text" else cell.strip() for name, cell in written.items()}
    row |= {name: cell.removesuffix(".0") for name, cell in row.items() if name.endswith("-offset")}
    if _fault(row) and (
        fault := _fault(row := {name: _unquoted(cell.strip()) for name, cell in row.items()})
    ):
        raise RecordError(fault)
    return row


def _fault(row: Row) -> str | None:
    for name in ("Pronoun", "A", "B"):
        offset = row[f"{name}-offset"]
        if not (row[name] and offset.isdecimal() and row["Text"].startswith(row[name], int(offset[:9]))):
            return (
                f"{name}-offset is {offset!r:.20}, but Text doesn't have {row[name]!r:.40} at that character"
            )
    wrong = (name for name in ("A-coref", "B-coref") if row[name].upper() not in ("TRUE", "FALSE"))
    return next((f"{name} is {row[name]!r:.20}, and not TRUE or FALSE" for name in wrong), None)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell


def _is_meant(row: Row, name: str) -> bool:
    return row[f"{name}-coref"].upper() == "TRUE"


def _place(row: Row, name: str) -> Place:
    return Place(0, start := int(row[f"{name}-offset"]), start + len(row[name]))


def _repeats(row: Row, name: str, other: str) -> list[Place]:
    """Every use of the name before the pronoun. GAP marks only one."""
    turns, shared = [Turn("answer", row["Text"])], short_forms(row[other])
    forms = [row[name], *(form for form in short_forms(row[name]) if form not in shared)]
    found = occurrences([*forms, row[other]], turns, _place(row, "Pronoun"))
    return [_whole_name(one, row["Text"]) for one in found if one.text_in(turns) in forms]


def _whole_name(place: Place, text: str) -> Place:
    """GAP may label "Cassidy" in a text that began with "Cheryl Cassidy"."""
    if " " in text[place.start : place.end]:
        return place
    before = re.search(r"(?<=[a-z,] )[A-Z][a-z]+ \Z", text[: place.start])
    after = re.match(r" [A-Z][a-z]+\b", text[place.end :])
    return Place(0, before.start() if before else place.start, place.end + (after.end() if after else 0))
