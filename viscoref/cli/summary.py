"""What `viscoref run` says at its end: the scores, what was made, and what to try next."""

import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from viscoref.cli.console import out
from viscoref.core.manifest import MANIFEST_FILE, read_manifest
from viscoref.core.paths import MAIN_VARIANT, Workspace
from viscoref.core.progress import counted, warn
from viscoref.core.settings import TASKS
from viscoref.pipelines.evaluation.results import (
    Result,
    missing_seeds,
    picture_gains,
    results,
    seeds_note,
    trained_on_notes,
    with_spread,
)
from viscoref.workspace.staleness import out_of_date


def command_name(folder: Path) -> str:
    """How this user can call the command from `folder`: `make run` doesn't activate the environment."""
    script = Path(sys.executable).with_name("viscoref")
    return "viscoref" if shutil.which("viscoref") else shlex.quote(_shown(script, folder))


def print_summary(workspace: Workspace, seconds: float, has_run_all: bool = False) -> None:
    stale = set() if has_run_all else out_of_date(workspace)
    coref, dialog = (
        [
            replace(one, system=f"{one.system} (out of date)") if (task, one.system) in stale else one
            for one in results(workspace, task)
        ]
        for task in TASKS
    )
    if coref:
        table = _table("Pronoun resolution, test dialogs", coref, "Measure", "F1 (95%)", "Strict F1", "Type")
        for found in coref:
            for measure, scores in found.scores.items():
                figures = _figures(scores, "strict_f1", "type_accuracy")
                table.add_row(found.system, measure, _with_interval(scores, "f1"), *figures)
        out.print(table, soft_wrap=False)
        for note in trained_on_notes(coref):
            out.print(note)
    if dialog:
        table = _table("Answer ranking, VisDial val", dialog, "MRR (95%)", "R@1", "R@5", "NDCG")
        for found in dialog:
            figures = _figures(found.scores, "r_at_1", "r_at_5", "ndcg")
            table.add_row(found.system, _with_interval(found.scores, "mrr"), *figures)
        out.print(table, soft_wrap=False)
    _print_pictures([*coref, *dialog])
    if coref or dialog:
        out.print(seeds_note([*coref, *dialog]))
    if problem := missing_seeds(workspace, [*coref, *dialog]):
        warn(problem)
    if any(found.synthetic for found in (*coref, *dialog)):
        out.print("Synthetic scores show that the models learn. They say nothing about real dialogs.")
    _print_left_out(workspace)

    out.print(f"\nDone in {int(seconds // 60)} min {int(seconds % 60)} s.", style="bold")
    made = {
        "resolver": workspace.output("train_coref", MAIN_VARIANT),
        "ranker": workspace.output("train_dialog", MAIN_VARIANT),
        "selected": workspace.output("select"),
        "report": workspace.report,
    }
    for name, path in made.items():
        if path.exists():
            out.print(f"  {name:9} {_shown(path, Path.cwd())}")
    command = command_name(Path.cwd())
    out.print("Next:", style="bold")
    if not workspace.report.exists():
        out.print(f"  {command} run  # the other stages")
    if made["resolver"].exists():
        out.print(f"  {command} resolve dialog.txt  # your own dialog, one utterance a line")
    if workspace.settings.run.seeds > 1 or max(len(coref), len(dialog)) > 2:
        out.print(f"  {command} compare  # the systems' differences, beside the papers' figures")
    out.print(f"  {command} ui  # curves and comparisons in MLflow")
    if workspace.synthetic:
        out.print(f"  {command} init ../quick --profile quick  # a resolver from real dialogs")


def _print_pictures(found: list[Result]) -> None:
    if gains := [one for one in picture_gains(found) if one.is_overall]:
        table = _table("What the pictures add", found, "Score", "With", "Without", "Difference (95%)")
        for gain in gains:
            difference = "{difference:+.1f} ({low:+.1f} to {high:+.1f})".format(**gain.figures)
            table.add_row(gain.system, gain.measure, *_figures(gain.figures, "with", "without"), difference)
        out.print(table, soft_wrap=False)
    for result in found:
        if result.boxes:
            share, count = (result.boxes["pronouns"][name] for name in ("accuracy", "gold"))
            out.print(f"{result.system} gives {share:.1f}% of {counted(count, 'pronoun')} the right box.")


def _print_left_out(workspace: Workspace) -> None:
    for model, variants, folder in (
        ("resolver", workspace.settings.run.coref, workspace.output("train_coref", MAIN_VARIANT)),
        ("ranker", workspace.settings.run.dialog, workspace.output("options")),
    ):
        if variants and (folder / MANIFEST_FILE).exists():
            count = read_manifest(folder).summary["left_out"]["in_evaluation"]
            out.print(
                f"Kept out of the {model}'s training for being in val or test: {counted(count, 'dialog')}."
            )


def _table(title: str, rows: list[Result], *columns: str) -> Table:
    label = " (synthetic)" if any(found.synthetic for found in rows) else ""
    return Table(
        "System",
        *columns,
        title=f"\n{title}{label}",
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
    )


def _with_interval(scores: dict[str, Any], name: str) -> str:
    interval = scores[f"{name}_interval"]
    return f"{with_spread(scores, name)} ({interval['low']:.1f} to {interval['high']:.1f})"


def _figures(scores: dict[str, Any], *names: str) -> list[str]:
    return [with_spread(scores, name) for name in names]


def _shown(path: Path, folder: Path) -> str:
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
