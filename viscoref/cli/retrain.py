"""The commands that replace a model in use, and that take the replacement back."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from viscoref.cli.console import JsonFlag, out, print_json
from viscoref.core.errors import ViscorefError
from viscoref.core.progress import counted

if TYPE_CHECKING:
    from viscoref.pipelines.retraining.champions import Decision


def retrain(
    submit: Annotated[
        bool, typer.Option("--submit", help="Run the stages on a cluster, as `viscoref submit` does.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train on what is new, and make a model the champion if it beats the present one."""
    from viscoref.core.params import PARAMS_FORMAT
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.retraining import commands
    from viscoref.workspace.running import prepare

    workspace = Workspace.find()
    if workspace.settings.format < PARAMS_FORMAT:
        # Left to the run, the migration would look like a change to the next retraining.
        prepare(workspace)
        workspace = Workspace.find()
    decisions = commands.retrain(workspace, commands.SUBMIT_DAG if submit else commands.RUN_DAG)
    if as_json:
        print_json({"decisions": [asdict(decision) for decision in decisions]})
    elif not decisions:
        out.print("Nothing has changed since the last retraining.")
    else:
        for decision in decisions:
            _show(decision, workspace.synthetic)
    if failed := [one.model for one in decisions if one.is_below_baseline]:
        raise ViscorefError(
            f"{' and '.join(failed)} has no champion, because its model is below the trivial baseline; "
            "train for more steps, or on more dialogs"
        )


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
        "rejected": f"version {new} is below the trivial baseline"
        if decision.is_below_baseline
        else f"version {new} is not clearly better, so version {old} stays champion",
        "unchanged": f"there is no new model, so version {old} stays champion",
    }
    out.print(f"{decision.model}: {verdicts[decision.outcome]}", style="bold")
    if evidence:
        if deleted := evidence["deleted_dialogs"]:
            out.print(
                f"  version {old} is retired, because it learnt from {counted(deleted, 'deleted dialog')}"
            )
        out.print(_figures(evidence["metric"], evidence, synthetic))
        if evidence["rewrites"] and evidence["metric"] == "F1":
            out.print(_figures("rewrites F1", evidence["rewrites"], synthetic))
        if known := evidence["trained_on"]:
            out.print(f"  left out {counted(known, 'frozen dialog')} that either model trained on")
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


def _figures(metric: str, figures: dict[str, Any], synthetic: bool) -> str:
    against = ""
    if figures["champion_score"] is not None:
        against = " against {champion_score:.1f} (p = {p_value:.4f})".format(**figures)
    elif "baseline_score" in figures:
        against = " against the baseline's {baseline_score:.1f}".format(**figures)
    dialogs = counted(figures["frozen_dialogs"], f"frozen{' synthetic' * synthetic} dialog")
    return f"  {metric} {figures['challenger_score']:.1f}{against}, on {dialogs}"
