"""`viscoref score`: the official scores of a prediction file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from viscoref._cli.console import JsonFlag, out, print_json
from viscoref._core.errors import InputError
from viscoref._core.progress import counted, warn

app = typer.Typer(no_args_is_help=True, help="Score predictions by the data sets' official rules.")

_RANK_HEADINGS = {
    "mrr": "MRR",
    "r_at_1": "R@1",
    "r_at_5": "R@5",
    "r_at_10": "R@10",
    "mean_rank": "Mean rank",
    "ndcg": "NDCG",
}


@app.command()
def coref(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A labelled VisPro file.")],
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="Clusters for each dialog.")],
    as_json: JsonFlag = False,
) -> None:
    """Precision, recall and F1 of the links from pronouns to phrases."""
    from viscoref._core.formats.predictions import read_coref_predictions
    from viscoref._core.formats.vispro import read_whole_vispro
    from viscoref._core.metrics.coref import count_links, link_scores, type_accuracy

    dialogs, predicted = read_whole_vispro(gold, labelled=True), read_coref_predictions(predictions)
    with _comparing(predictions, gold):
        counts = count_links(dialogs, predicted)
    scores = link_scores(counts)
    if as_json:
        print_json(scores)
        return
    headings = ("Precision", "Recall", "F1", "Correct", "Predicted", "Gold")
    table = Table(
        "Links", *_right(*headings), title=f"Pronoun resolution in {counted(len(dialogs), 'dialog')}"
    )
    for group, values in scores.items():
        table.add_row(
            group.replace("_", " ").capitalize(),
            *(f"{values[key]:.2f}" for key in ("precision", "recall", "f1")),
            *(f"{values[key]:,}" for key in ("correct", "predicted", "gold")),
        )
    out.print(table)
    if any(prediction.pronoun_types for prediction in predicted):
        out.print(f"Type accuracy: {type_accuracy(counts):.2f}")


@app.command()
def ranks(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A VisDial file with options and answers.")],
    submission: Annotated[Path, typer.Argument(metavar="RANKS", help="Ranks in EvalAI's format.")],
    dense: Annotated[
        Path | None, typer.Option(help="Dense relevance annotations, for NDCG.", show_default=False)
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """MRR, recall at 1, 5 and 10, mean rank and NDCG of ranked answers."""
    from viscoref._core.formats.predictions import read_ranks
    from viscoref._core.formats.records import all_or_error
    from viscoref._core.formats.visdial import VisDialFile, read_relevance
    from viscoref._core.metrics.ranking import score_ranks

    dialogs, ranked = VisDialFile(gold).evaluation_dialogs(), read_ranks(submission)
    relevances = list(all_or_error(read_relevance(dense), dense)) if dense else []
    with _comparing(submission, gold):
        scores = score_ranks(dialogs, ranked, relevances)
    if dense and scores["ndcg"] is None:
        raise InputError(f"{dense} marks no relevant option in any round of {gold}; give that split's file")
    rounds = {(found.picture, found.round_id) for found in ranked}
    if unused := sum((label.picture, label.round_id) not in rounds for label in relevances):
        warn(
            f"NDCG leaves out {unused:,} of the {counted(len(relevances), 'round')} in {dense}, "
            f"which {gold} lacks"
        )
    if as_json:
        print_json(scores)
        return
    table = Table(
        *_right(*_RANK_HEADINGS.values()), title=f"Answer ranking in {counted(len(dialogs), 'dialog')}"
    )
    table.add_row(
        *("needs --dense" if scores[key] is None else f"{scores[key]:.2f}" for key in _RANK_HEADINGS)
    )
    out.print(table)


@app.command()
def boxes(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A VD-Ref file.")],
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="From `viscoref predict boxes`.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """The share of pronouns and of noun phrases that get the right box."""
    from viscoref._core.formats.boxes import read_box_predictions, read_gold_boxes
    from viscoref._core.formats.records import all_or_error
    from viscoref._core.metrics.boxes import score_boxes

    golds, predicted = list(all_or_error(read_gold_boxes(gold), gold)), read_box_predictions(predictions)
    with _comparing(predictions, gold):
        scores = score_boxes(golds, predicted)
    if as_json:
        print_json(scores)
        return
    headings = ("Right box", "Whole picture", "Correct", "Gold")
    table = Table("Mentions", *_right(*headings), title=f"Boxes in {counted(len(golds), 'dialog')}")
    for group, values in scores.items():
        table.add_row(
            group.replace("_", " ").capitalize(),
            *(f"{values[key]:.2f}" for key in ("accuracy", "whole_picture")),
            *(f"{values[key]:,}" for key in ("correct", "gold")),
        )
    out.print(table)


@contextmanager
def _comparing(predictions: Path, gold: Path) -> Iterator[None]:
    """The scorers see records and not files, so their errors lack the names."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{predictions} against {gold}: {error}") from error


def _right(*headings: str) -> list[Column]:
    return [Column(heading, justify="right") for heading in headings]
