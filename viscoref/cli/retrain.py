"""The commands that replace a model in use, and that take the replacement back."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from viscoref.cli.console import JsonFlag, out, print_json
from viscoref.core.progress import counted

if TYPE_CHECKING:
    from viscoref.pipelines.retraining.champions import Decision


def retrain(as_json: JsonFlag = False) -> None:
    """Train on what is new, and make a model the champion if it beats the present one."""
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.retraining import commands

    workspace = Workspace.find()
    decisions = commands.retrain(workspace)
    if as_json:
        print_json({"decisions": [asdict(decision) for decision in decisions]})
    elif not decisions:
        out.print("Nothing has changed since the last retraining.")
    else:
        for decision in decisions:
            _show(decision, workspace.synthetic)


def rollback(
    task: Annotated[
        Literal["coref", "dialog"] | None,
        typer.Argument(
            help="Only this model. Otherwise, all that the last promotion replaced.", show_default=False
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Restore the champion that was there before the last promotion."""
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.retraining.commands import roll_back

    rollbacks = roll_back(Workspace.find(), task)
    if as_json:
        print_json({"rollbacks": [asdict(one) for one in rollbacks]})
        return
    for one in rollbacks:
        out.print(f"{one.model}: version {one.to_version} is champion again, in place of {one.from_version}")


def _show(decision: "Decision", synthetic: bool) -> None:
    new, old, evidence = decision.challenger_version, decision.champion_version, decision.evidence
    verdicts = {
        "promoted": f"version {new} is the new champion",
        "rejected": f"version {new} is not clearly better, so version {old} stays champion",
        "unchanged": f"there is no new model, so version {old} stays champion",
    }
    out.print(f"{decision.model}: {verdicts[decision.outcome]}", style="bold")
    if evidence:
        against = f" against {evidence['champion_score']:.1f} (p = {evidence['p_value']:.4f})" if old else ""
        out.print(
            f"  {evidence['metric']} {evidence['challenger_score']:.1f}{against}, on "
            + counted(evidence["frozen_dialogs"], f"frozen{' synthetic' * synthetic} dialog")
        )
    if drift := decision.drift:
        shares = [
            f"{name.replace('_', ' ')} {share:.0f}%"
            for name, share in drift.items()
            if isinstance(share, float)
        ]
        out.print(
            f"  {drift['new_dialogs']:,} new training dialogs"
            + (f"; drift: {', '.join(shares)}" if shares else "")
        )
