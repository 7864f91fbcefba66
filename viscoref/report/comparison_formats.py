"""Writing comparisons as text, Markdown, LaTeX or CSV."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from textwrap import fill
from typing import Any

from tabulate import tabulate

from viscoref.core.progress import counted
from viscoref.pipelines.evaluation.results import MEASURES, with_spread
from viscoref.report.comparison import COLUMNS, Comparison, Row

_TEXT_WIDTH = 100
_STALE = ", out of date"
# A terminal has no room for these.
_NOT_IN_TEXT = ("discussed_precision", "discussed_recall", "not_discussed_precision", "not_discussed_recall")
# Variants' names have no special character but the underscore.
_LATEX = str.maketrans({"_": r"\_", "%": r"\%", "±": r"$\pm$"})


@dataclass(frozen=True)
class _Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]

    def drawn(self, style: str) -> str:
        sides = ["left"] * 2 + ["right"] * (len(self.headings) - 2)
        return str(tabulate(self.rows, self.headings, style, disable_numparse=True, colalign=sides))


def as_text(comparisons: Sequence[Comparison]) -> str:
    return "\n\n".join(
        "\n".join([table.title, table.drawn("simple"), *(fill(note, _TEXT_WIDTH) for note in table.notes)])
        for table in _tables(comparisons, without=_NOT_IN_TEXT)
    )


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    return "\n\n".join(
        f"**{table.title}**\n\n{table.drawn('pipe')}\n\n{' '.join(table.notes)}"
        for table in _tables(comparisons)
    )


def as_latex(comparisons: Sequence[Comparison]) -> str:
    """For the booktabs and adjustbox packages."""
    return "\n\n".join(
        "\n".join(
            [
                r"\begin{table*}",
                r"\centering",
                r"\begin{adjustbox}{max width=\linewidth}",
                table.drawn("latex_booktabs").replace("±", "±".translate(_LATEX)),
                r"\end{adjustbox}",
                rf"\caption{{{' '.join([f'{table.title}.', *table.notes]).translate(_LATEX)}}}",
                r"\end{table*}",
            ]
        )
        for table in _tables(comparisons)
    )


def as_csv(comparisons: Sequence[Comparison]) -> str:
    """One table for all of them, with unrounded numbers."""
    names = dict.fromkeys(name for one in comparisons for name in COLUMNS[one.task])
    fields = ["task", "protocol", "system", "source", "data", "dialogs", "seeds"]
    fields += [field for name in names for field in (name, f"{name}_sd")]
    fields += ["low", "high", "against", "difference", "difference_low", "difference_high"]
    text = io.StringIO()
    writer = csv.DictWriter(text, fields, lineterminator="\n")
    writer.writeheader()
    for one in comparisons:
        place = {"task": one.task, "protocol": one.protocol}
        writer.writerows(place | _csv_fields(one, row) for row in one.rows)
        for row in one.quoted:
            source = f"quoted from {row.source} ({row.split} split); not the same test"
            writer.writerow({**place, "system": row.system, "source": source, **row.scores})
    return text.getvalue().removesuffix("\n")


def _csv_fields(comparison: Comparison, row: Row) -> dict[str, Any]:
    source = "ours" + _STALE * row.out_of_date
    fields: dict[str, Any] = {"system": row.system, "source": source, "data": comparison.data}
    fields |= {"dialogs": comparison.dialogs, "seeds": row.seeds, **row.scores, **row.interval}
    if found := row.difference:
        fields |= {"against": comparison.against, "difference": found["difference"]}
        fields |= {f"difference_{end}": found[end] for end in ("low", "high")}
    return fields


def _tables(comparisons: Sequence[Comparison], without: Sequence[str] = ()) -> list[_Table]:
    return [table for one in comparisons for table in (_scores(one, without), _differences(one))]


def _scores(comparison: Comparison, without: Sequence[str]) -> _Table:
    scored = comparison.rows[0].scores.keys() - without
    columns = {name: heading for name, heading in COLUMNS[comparison.task].items() if name in scored}
    rows = [
        [
            row.system,
            _source(row),
            *(with_spread(row.scores, one, 2 if one == "mean_rank" else 1) for one in columns),
        ]
        for row in comparison.rows
    ]
    # With two decimals, as they were printed.
    rows += [
        [row.system, f"quoted, {row.split}", *(with_spread(row.scores, name, 2) for name in columns)]
        for row in comparison.quoted
    ]
    return _Table(_title(comparison), ["System", "Source", *columns.values()], rows, comparison.notes)


def _differences(comparison: Comparison) -> _Table:
    score = COLUMNS[comparison.task][comparison.main_score]
    rows = [
        [
            row.system,
            _source(row),
            "{:.1f} ({low:.1f} to {high:.1f})".format(fmean(row.by_seed), **row.interval),
            "{difference:+.1f} ({low:+.1f} to {high:+.1f})".format(**row.difference)
            if row.difference
            else "-",
        ]
        for row in comparison.rows
    ]
    note = "Differences are paired by dialog. Intervals allow for luck in training only with several seeds."
    headings = ["System", "Source", f"{score} (95%)", "Difference (95%)"]
    return _Table(f"{_title(comparison)}, against {comparison.against}", headings, rows, [note])


def _title(comparison: Comparison) -> str:
    label = "synthetic " * (comparison.data == "synthetic")
    if comparison.task == "dialog":
        return f"Answer ranking on {counted(comparison.dialogs, f'{label}val dialog')}"
    dialogs = counted(comparison.dialogs, f"{label}test dialog")
    return f"Pronoun resolution on {dialogs}, {MEASURES[str(comparison.protocol)]}"


def _source(row: Row) -> str:
    return f"ours, {counted(row.seeds, 'seed') if row.seeds else 'untrained'}{_STALE * row.out_of_date}"
