"""The order of a conversation's messages, from their numbers and times as programs and people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from dateutil import parser

from viscoref.core.errors import RecordError
from viscoref.dialogs.roles import Message

_DAY = 86_400
_DATE_AND_CLOCK = re.compile(r"(.*?)[, T]*(\d\d?:\d\d.*)?", re.DOTALL)
_NUMBER = re.compile(r"-?\d+([.,]\d*)?([eE]\+?\d+)?")
_NUMERIC_DATE = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{2}|\d{4})\.?")

Ranks = list[tuple[float, ...]]


def in_order(columns: Sequence[Sequence[Any]], messages: Sequence[Message]) -> list[int] | None:
    """The messages' indices, by the first column and then the next. None if no column can be read."""
    indices, readings = list(range(len(messages))), _readings(columns)
    if not readings or any(map(_rises, readings)):
        return indices if readings else None
    are_numbers = not any(":" in str(column[0]) for column in columns) and max(readings[0])[0] < _DAY
    if are_numbers:  # a question and its answer may share one
        readings = [[(*rank, one.role == "answer") for rank, one in zip(readings[0], messages, strict=True)]]
    if any(_rises(ranks[::-1]) for ranks in readings):
        return indices[::-1]  # messages of one minute are then backwards too
    first, *others = (sorted(indices, key=ranks.__getitem__) for ranks in readings)
    if others and others != [first]:
        raise RecordError("its dates may have the day or the month first; write them as in 2026-03-14")
    if are_numbers and len({(readings[0][at], messages[at].side) for at in indices}) < len(indices):
        raise RecordError("its turns' numbers start again; give each conversation an id, or --key order=")
    return first


def runs_backwards(times: Sequence[Any]) -> bool:
    readings = _readings([times])
    return not any(map(_rises, readings)) and any(_rises(ranks[::-1]) for ranks in readings)


def _rises(ranks: Ranks) -> bool:
    return ranks == sorted(ranks)


def _readings(columns: Sequence[Sequence[Any]]) -> list[Ranks]:
    """Each message's rank with the month first and with the day first, as far as the dates allow that."""
    both = [list(filter(None, (_numbers(one, day_first) for one in columns))) for day_first in (False, True)]
    if len(columns) == 1 and both[1] and ":" in str(columns[0][0]) and max(times := both[1][0]) < _DAY:
        both[1] = [[(time - times[0] + _DAY / 2) % _DAY for time in times]]  # a chat may pass midnight
    return [list(zip(*one, strict=True)) for one in both if one and len(one) == max(map(len, both))]


def _numbers(column: Sequence[Any], day_first: bool) -> list[float]:
    """A message that has no value stays beside the one before it."""
    try:
        values = [
            None if value in (None, "") else _number(str(value)[:80].strip(), day_first) for value in column
        ]
        last = next(value for value in values if value is not None)
    except (ValueError, ArithmeticError, StopIteration):
        return []
    return [last := last if value is None else value for value in values]


def _number(text: str, day_first: bool) -> float:
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    with suppress(ValueError):
        return _seconds(datetime.fromisoformat(text))
    # Dates and times of day recur, so each is parsed alone, and only once.
    date, clock = _DATE_AND_CLOCK.fullmatch(text).groups()  # type: ignore[union-attr]
    return _parsed(date, day_first) + _parsed(clock, day_first)


@lru_cache(maxsize=1 << 17)
def _parsed(text: str | None, day_first: bool) -> float:
    if found := _NUMERIC_DATE.fullmatch(text or ""):
        month, day, year = map(int, found.group(2, 1, 3) if day_first else found.groups())
        return _seconds(datetime(year if year > 99 else 2000 + year, month, day))
    if not text:
        return 0
    # A conversation stays in one zone, so a zone's name, which dateutil may not know, changes nothing.
    return _seconds(parser.parse(text, default=datetime(1970, 1, 1), tzinfos=lambda _, offset: offset or 0))


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
