"""Reading answers: the files that pages save, and Mechanical Turk's results.

Both hold the same rows. No value looks like a number or a date, so a spreadsheet leaves them alone, and
the format comes last, so that a row that was cut short shows.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from viscoref.core.errors import InputError
from viscoref.core.progress import counted
from viscoref.core.streams import is_hidden_file
from viscoref.corpora.records import PronounType
from viscoref.survey.dialogs import Answer
from viscoref.survey.keys import Key
from viscoref.survey.spreadsheets import read_rows

Row = dict[str, str]

ANSWERS_FORMAT = "viscoref-answers-v1"
TYPE_NAMES = {
    "listed": PronounType.LISTED,
    "unlisted": PronounType.UNLISTED,
    "nothing": PronounType.NON_REFERENTIAL,
}
_PAGE_COLUMNS = ("survey", "worker", "question", "type", "phrases", "format")
_TURK_COLUMNS = ("workerid", "input.survey", "answer.answers")
_TURK_ROWS = TypeAdapter[list[Row]](Annotated[list[Row], Field(min_length=1)])


@dataclass
class Submissions:
    # By worker and survey, then by the question's index. What was left blank is absent.
    sheets: dict[tuple[str, str], dict[int, Answer]] = field(default_factory=dict)
    repeated: int = 0  # answers that came more than once
    rejected: int = 0  # assignments rejected on Mechanical Turk


def read_answers(paths: Sequence[Path], key: Key) -> Submissions:
    found = Submissions()
    first_place: dict[tuple[str, str, int], str] = {}
    for path in _files(paths):
        for place, row in _rows(path, found):
            worker, survey, index, answer = _parse(row, place, key)
            sheet = found.sheets.setdefault((worker, survey), {})
            if answer is None:
                continue
            if sheet.get(index, answer) != answer:
                raise InputError(
                    f"{place}: {worker} answered q{index + 1} of {survey} differently in "
                    f"{first_place[worker, survey, index]}; remove one, or if these are two people rename one"
                )
            found.repeated += index in sheet
            sheet[index] = answer
            first_place.setdefault((worker, survey, index), place)
    return found


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        inside = [
            one for one in path.rglob("*") if one.is_file() and not is_hidden_file(str(one.relative_to(path)))
        ]
        if not inside:
            raise InputError(f"{path} is empty; put the workers' answer files in it")
        yield from sorted(inside)


def _rows(path: Path, found: Submissions) -> Iterator[tuple[str, Row]]:
    line = 0
    for line, row in read_rows(path, [_PAGE_COLUMNS, _TURK_COLUMNS]):
        place = f"{path}, line {line}"
        if "answer.answers" not in row:
            yield place, row
        elif row.get("assignmentstatus", "").lower() == "rejected":
            found.rejected += 1
        else:
            try:
                rows = _TURK_ROWS.validate_json(row["answer.answers"])
            except ValidationError as error:
                raise InputError(
                    f"{place}: Answer.answers is empty, cut short or not from viscoref's template; "
                    "download the results again, or reject that assignment"
                ) from error
            blank = dict.fromkeys(_PAGE_COLUMNS, "")
            yield from ((place, blank | one | {"worker": row["workerid"]}) for one in rows)
    if not line:
        raise InputError(f"{path} has a header but no answers; get the whole file, or remove it")


def _parse(row: Row, place: str, key: Key) -> tuple[str, str, int, Answer | None]:
    version, survey, number, kind = (row[name].lower() for name in ("format", "survey", "question", "type"))
    if version != ANSWERS_FORMAT:
        if re.fullmatch(r"viscoref-answers-v\d+", version):
            raise InputError(f"{place} has format {version}, from a later release; upgrade viscoref")
        raise InputError(
            f"{place} is cut short or not an answer: its format is {version!r}; fix or remove it"
        )
    if survey not in key.surveys:
        raise InputError(
            f"{place} answers survey {survey!r}, which is not one of this folder's; "
            "remove the file, or name its folder with --surveys"
        )
    worker = " ".join(unicodedata.normalize("NFC", row["worker"]).casefold().split())
    if not worker:
        raise InputError(f"{place} names no worker; fill in who answered")
    questions = key.surveys[survey]
    index = {f"q{index + 1}": index for index in range(len(questions))}.get(number)
    if index is None:
        raise InputError(f"{place} has question {number!r}; use q1 to q{len(questions)}")

    question, ticked = questions[index], row["phrases"].lower().split()
    offered = {
        f"p{n}": span for n, span in enumerate(key.dialogs[question.dialog].candidates(question.word), 1)
    }
    if not kind and not ticked:
        return worker, survey, index, None
    if kind not in TYPE_NAMES:
        raise InputError(f"{place} has type {kind!r}; use one of {', '.join(TYPE_NAMES)}")
    if (kind == "listed") != bool(ticked):
        raise InputError(
            f"{place} has type {kind} and {counted(len(ticked), 'phrase')}; only listed takes phrases"
        )
    if unknown := [name for name in ticked if name not in offered]:
        raise InputError(f"{place} has phrase {unknown[0]!r}, which {number} doesn't offer; save it again")
    return worker, survey, index, Answer(TYPE_NAMES[kind], frozenset(offered[name] for name in ticked))
