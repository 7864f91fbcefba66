"""What every `score` command prints: the scores, their intervals, and their differences from a rival's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from viscoref.cli.console import out, print_json

IntervalsFlag = Annotated[
    bool, typer.Option("--intervals", help="Add 95% intervals to the JSON. The tables always have them.")
]
AgainstOption = Annotated[
    Path | None,
    typer.Option(help="Another prediction file, to subtract from these scores.", show_default=False),
]

HEADINGS = {
    "mrr": "MRR",
    "r_at_1": "R@1",
    "r_at_5": "R@5",
    "r_at_10": "R@10",
    "ndcg": "NDCG",
    "muc": "MUC",
    "b_cubed": "B-cubed",
    "ceaf_e": "CEAF-e",
    "f1": "F1",
    "conll_f1": "CoNLL F1",
}


@dataclass(frozen=True)
class Scored:
    """One prediction file."""

    scores: dict[str, Any]
    draws: Callable[[], dict[str, Any]]  # slower, so only made if they are shown


def show(ours: Scored, theirs: Scored | None, table: Table, intervals: bool, as_json: bool) -> None:
    """`table` has our scores."""
    from viscoref.scores.bootstrapped import for_each_score
    from viscoref.scores.intervals import difference_of, interval_of

    found = dict(ours.scores)
    if intervals or theirs or not as_json:
        drawn = ours.draws()
        found["intervals"] = for_each_score(interval_of, drawn)
        if theirs:
            differences = for_each_score(difference_of, drawn, theirs.draws())
            found |= {"against": theirs.scores, "differences": differences}
    if as_json:
        print_json(found)
    else:
        out.print(table)
        out.print(_intervals_table(found))


def heading(key: str) -> str:
    return HEADINGS.get(key, key.replace("_", " ").capitalize())


def right(*headings: str) -> list[Column]:
    return [Column(one, justify="right") for one in headings]


def _intervals_table(found: dict[str, Any]) -> Table:
    compared = "against" in found
    headings = ["Against", "Difference", "Its 95% interval"] if compared else ["95% interval"]
    table = Table("Score", *right("Value", *headings), title="By bootstrap over dialogs")
    for keys in _headline_keys(found["intervals"]):
        cells = [f"{_at(found, keys):.2f}"]
        interval = _at(found["differences" if compared else "intervals"], keys)
        if compared:
            cells += [f"{_at(found['against'], keys):.2f}", f"{interval['difference']:+.2f}"]
        name = " ".join([heading(keys[0]), *(HEADINGS.get(key, key) for key in keys[1:])])
        table.add_row(name, *cells, f"{interval['low']:.2f} to {interval['high']:.2f}")
    return table


def _headline_keys(intervals: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """Precision and recall are left to the JSON."""
    for name, values in intervals.items():
        if values and "low" in values:
            yield (name,)
        elif values:
            yield from ((name, key) for key in values if values[key] and key not in ("precision", "recall"))


def _at(values: Any, keys: tuple[str, ...]) -> Any:
    return _at(values[keys[0]], keys[1:]) if keys else values
