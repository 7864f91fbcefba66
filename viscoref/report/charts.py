"""Where a line chart's points and ticks go. parts.html.jinja draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Point = tuple[float, float]

_WIDTH, _HEIGHT = 300, 170  # of the area inside the axes
_MAX_POINTS = 200
_MAX_DOTS = 25
_MAX_TICKS = 5
_RANK_TICKS = (1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Line:
    name: str
    colour: str  # a class in report.css
    points: list[Point]

    @property
    def dotted(self) -> bool:
        return len(self.points) <= _MAX_DOTS


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    lines: list[Line]  # in the drawing's own units, as the ticks' places are
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    width: int = _WIDTH
    height: int = _HEIGHT


def linear(title: str, x_label: str, lines: Sequence[Line], least_step: float = 1) -> Chart:
    steps = _ticks(max(x for line in lines for x, _ in line.points), least_step)
    values = _ticks(max(y for line in lines for _, y in line.points))
    across = [(x / steps[-1], _label(x)) for x in steps]
    placed = [[(x / steps[-1], y) for x, y in _thinned(line.points)] for line in lines]
    return _chart(title, x_label, lines, placed, across, values)


def by_rank(title: str, lines: Sequence[Line]) -> Chart:
    """On a logarithmic axis, because systems differ in the first few ranks."""
    across = [(math.log(rank, _RANK_TICKS[-1]), str(rank)) for rank in _RANK_TICKS]
    placed = [[(math.log(x, _RANK_TICKS[-1]), y) for x, y in line.points] for line in lines]
    return _chart(title, "k", lines, placed, across, _ticks(100))


def _chart(
    title: str,
    x_label: str,
    lines: Sequence[Line],
    placed: list[list[Point]],
    across: list[tuple[float, str]],
    values: list[float],
) -> Chart:
    """In `placed` and `across`, x is a share of the width."""

    def left(share: float) -> float:
        return round(_WIDTH * share, 1)

    def top(value: float) -> float:
        return round(_HEIGHT * (1 - value / values[-1]), 1)

    return Chart(
        title,
        x_label,
        [
            Line(line.name, line.colour, [(left(x), top(y)) for x, y in points])
            for line, points in zip(lines, placed, strict=True)
        ],
        [(left(share), label) for share, label in across],
        [(top(value), _label(value)) for value in values],
    )


def _ticks(most: float, least_step: float = 0.001) -> list[float]:
    """Round numbers from 0 to `most` or just past it."""
    rough = max(most / _MAX_TICKS, least_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * number for number in range(max(math.ceil(most / step), 1) + 1)]


def _label(value: float) -> str:
    return f"{value:,g}"


def _thinned(points: list[Point]) -> list[Point]:
    """A long curve becomes the means of its neighbouring points."""
    size = math.ceil(len(points) / _MAX_POINTS)
    groups = [points[start : start + size] for start in range(0, len(points), size)]
    return [(group[-1][0], sum(y for _, y in group) / len(group)) for group in groups]
