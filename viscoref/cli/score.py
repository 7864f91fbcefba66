"""`viscoref score`: the official scores of a prediction file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from viscoref.cli.console import JsonFlag
from viscoref.cli.score_display import AgainstOption, IntervalsFlag, Scored, heading, right, show
from viscoref.core.errors import InputError
from viscoref.core.progress import counted, warn

app = typer.Typer(no_args_is_help=True, help="Score predictions by the data sets' official rules.")

_SHARES = ("precision", "recall", "f1")


@app.command()
def coref(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A labelled VisPro file, or labelled chats.")],
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="Clusters for each dialog.")],
    against: AgainstOption = None,
    intervals: IntervalsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Precision, recall and F1 of the links from pronouns to phrases."""
    from viscoref.corpora.labelled import read_coref_dialogs
    from viscoref.corpora.predictions import read_coref_predictions
    from viscoref.scores.bootstrapped import link_draws
    from viscoref.scores.coref import count_links, link_scores, type_accuracy

    dialogs, _ = read_coref_dialogs(gold, labelled=True)

    def scored(path: Path) -> tuple[Scored, float | None]:
        predicted = read_coref_predictions(path)
        with _comparing(path, gold):
            counts = count_links(dialogs, predicted)
        types = type_accuracy(counts) if any(one.pronoun_types for one in predicted) else None
        return Scored(link_scores(counts), partial(link_draws, dialogs, predicted)), types

    ours, types = scored(predictions)
    table = Table(
        "Links",
        *right("Precision", "Recall", "F1", "Correct", "Predicted", "Gold"),
        title=f"Pronoun resolution in {counted(len(dialogs), 'dialog')}",
        caption=None if types is None else f"Type accuracy: {types:.2f}",
    )
    for group, values in ours.scores.items():
        table.add_row(
            heading(group),
            *(f"{values[key]:.2f}" for key in _SHARES),
            *(f"{values[key]:,}" for key in ("correct", "predicted", "gold")),
        )
    show(ours, scored(against)[0] if against else None, table, intervals, as_json)


@app.command()
def clusters(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="CoNLL-2012, CoNLL-U, GAP or JSON Lines.")],
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="In any of those formats.")],
    singletons: Annotated[bool, typer.Option(help="Whether clusters of one mention count.")] = True,
    against: AgainstOption = None,
    intervals: IntervalsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """MUC, B-cubed, CEAF-e and their mean F1, as in the CoNLL-2012 shared task."""
    from viscoref.corpora.labelled import read_clusters
    from viscoref.scores.clusters import MEASURES, cluster_scores, tally_documents
    from viscoref.scores.intervals import draws

    golds = read_clusters(gold, predicted=False)

    def scored(path: Path) -> Scored:
        predicted = read_clusters(path, predicted=True)
        with _comparing(path, gold):
            each = tally_documents(golds, predicted, singletons)
        return Scored(cluster_scores(each), partial(cluster_scores, each, draws))

    ours = scored(predictions)
    title = f"Coreference in {counted(len(golds), 'document')}"
    table = Table("Measure", *right(*map(heading, _SHARES)), title=title)
    for measure in MEASURES:
        table.add_row(heading(measure), *(f"{ours.scores[measure][key]:.2f}" for key in _SHARES))
    table.add_row("CoNLL", "", "", f"{ours.scores['conll_f1']:.2f}")
    show(ours, scored(against) if against else None, table, intervals, as_json)


@app.command()
def ranks(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A VisDial file with options and answers.")],
    submission: Annotated[Path, typer.Argument(metavar="RANKS", help="Ranks in EvalAI's format.")],
    dense: Annotated[
        Path | None, typer.Option(help="Dense relevance annotations, for NDCG.", show_default=False)
    ] = None,
    against: AgainstOption = None,
    intervals: IntervalsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """MRR, recall at 1, 5 and 10, mean rank and NDCG of ranked answers."""
    from viscoref.core.rejects import all_or_error
    from viscoref.corpora.predictions import read_ranks
    from viscoref.corpora.visdial import VisDialFile, read_relevance
    from viscoref.scores.bootstrapped import rank_draws
    from viscoref.scores.ranking import score_ranks

    dialogs = VisDialFile(gold).evaluation_dialogs()
    relevances = list(all_or_error(read_relevance(dense), dense)) if dense else []

    def scored(path: Path) -> tuple[Scored, int]:
        ranked = read_ranks(path)
        with _comparing(path, gold):
            scores = score_ranks(dialogs, ranked, relevances)
        if dense and scores["ndcg"] is None:
            raise InputError(
                f"{dense} marks no relevant option in any round of {gold}; give that split's file"
            )
        rounds = {(found.picture, found.round_id) for found in ranked}
        unused = sum((label.picture, label.round_id) not in rounds for label in relevances)
        return Scored(scores, partial(rank_draws, dialogs, ranked, relevances)), unused

    ours, unused = scored(submission)
    if unused:
        warn(
            f"NDCG leaves out {unused:,} of the {counted(len(relevances), 'round')} in {dense}, "
            f"which {gold} lacks"
        )
    title = f"Answer ranking in {counted(len(dialogs), 'dialog')}"
    table = Table(*right(*map(heading, ours.scores)), title=title)
    table.add_row(*("needs --dense" if value is None else f"{value:.2f}" for value in ours.scores.values()))
    show(ours, scored(against)[0] if against else None, table, intervals, as_json)


@app.command()
def boxes(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A VD-Ref file.")],
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="From `viscoref predict boxes`.")
    ],
    against: AgainstOption = None,
    intervals: IntervalsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """The share of pronouns and of noun phrases that get the right box."""
    from viscoref.core.rejects import all_or_error
    from viscoref.corpora.boxes import read_box_predictions, read_gold_boxes
    from viscoref.scores.bootstrapped import box_draws
    from viscoref.scores.boxes import score_boxes

    golds = list(all_or_error(read_gold_boxes(gold), gold))

    def scored(path: Path) -> Scored:
        predicted = read_box_predictions(path)
        with _comparing(path, gold):
            return Scored(score_boxes(golds, predicted), partial(box_draws, golds, predicted))

    ours = scored(predictions)
    headings = ("Right box", "Whole picture", "Correct", "Gold")
    table = Table("Mentions", *right(*headings), title=f"Boxes in {counted(len(golds), 'dialog')}")
    for group, values in ours.scores.items():
        table.add_row(
            heading(group),
            *(f"{values[key]:.2f}" for key in ("accuracy", "whole_picture")),
            *(f"{values[key]:,}" for key in ("correct", "gold")),
        )
    show(ours, scored(against) if against else None, table, intervals, as_json)


@app.command()
def rewrites(
    gold: Annotated[
        Path, typer.Argument(metavar="GOLD", help="Conversations, each with a rewrite of its last turn.")
    ],
    resolved: Annotated[Path, typer.Argument(metavar="RESOLVED", help="From `viscoref resolve GOLD --out`.")],
    against: AgainstOption = None,
    intervals: IntervalsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """How many follow-ups are rewritten as a person did, rewritten wrongly, or left as they were."""
    from viscoref.core.rejects import all_or_error
    from viscoref.corpora.predictions import read_last_turns
    from viscoref.corpora.rewrites import read_rewrite_cases
    from viscoref.scores.bootstrapped import rewrite_draws
    from viscoref.scores.rewrites import judge_results, rewrite_scores

    cases = list(all_or_error(read_rewrite_cases(gold), gold))

    def scored(path: Path) -> Scored:
        results = read_last_turns(path)
        with _comparing(path, gold):
            verdicts = judge_results(cases, results)
        unscored = [case.key for case, one in zip(cases, verdicts, strict=True) if one == "unscored"]
        return Scored(rewrite_scores(verdicts) | {"unscored_ids": unscored}, partial(rewrite_draws, verdicts))

    ours = scored(resolved)
    if unscored := ours.scores["unscored_ids"]:
        named = ", ".join(unscored[:10]) + ", ..." * (len(unscored) > 10)
        warn(
            f"{counted(len(unscored), 'case is', 'cases are')} not scored, because the turn has no pronoun "
            f"or the rewrite does more than replace some: {named}"
        )
    table = Table(
        "Verdict", *right("Cases", "% of its kind"), title=f"Rewrites in {counted(len(cases), 'case')}"
    )
    for verdict, share in ours.scores["percent"].items():
        table.add_row(heading(verdict), f"{ours.scores[verdict]:,}", "-" if share is None else f"{share:.2f}")
    show(ours, scored(against) if against else None, table, intervals, as_json)


@contextmanager
def _comparing(predictions: Path, gold: Path) -> Iterator[None]:
    """The scorers see records and not files, so their errors lack the names."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{predictions} against {gold}: {error}") from error
