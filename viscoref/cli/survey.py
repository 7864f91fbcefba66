"""`viscoref survey` and `viscoref adjudicate`: making a VisPro of one's own."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from viscoref.cli.console import JsonFlag, KeyOption, ModelOption, OverwriteFlag, named_keys, out, print_json
from viscoref.core.errors import InputError
from viscoref.core.outputs import as_private_as
from viscoref.core.progress import counted, warn

_MAX_WARNINGS = 10

SurveysOption = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="The folder of surveys.", show_default="surveys, in the workspace"),
]


def survey(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Dialog files, in place of the workspace's selected dialogs."),
    ] = None,
    pictures: Annotated[Path | None, typer.Option(metavar="FOLDER", help="The dialogs' pictures.")] = None,
    surveys: SurveysOption = None,
    dialogs: Annotated[int, typer.Option(min=1, help="How many dialogs the batch gets.")] = 100,
    uncertain_first: Annotated[
        bool,
        typer.Option("--uncertain-first", help="Start with the dialogs that the model is least sure of."),
    ] = False,
    draft: Annotated[
        bool, typer.Option("--draft", help="Also write a model-labelled training file.")
    ] = False,
    model: ModelOption = None,
    key: KeyOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the next batch of surveys, as pages and for Mechanical Turk."""
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.tracking.locate import model_folder
    from viscoref.survey.batches import ANSWERS_FOLDER, add_batch
    from viscoref.survey.sources import from_files, from_workspace

    if model and not (uncertain_first or draft):
        raise InputError("--model does nothing alone; add --uncertain-first or --draft")
    resolver = model_folder("coref", model) if uncertain_first or draft else None
    workspace = Workspace.nearest()
    if files:
        source = from_files(files, pictures, workspace, named_keys(key))
    elif workspace:
        source = from_workspace(workspace)
        if pictures:
            source.use_pictures_in(pictures)
    else:
        raise InputError(f"{Path.cwd()} is in no workspace; go to one, or name VisDial files")
    folder = _survey_folder(surveys)
    with as_private_as(files or []):
        made = add_batch(folder, source, dialogs, resolver, uncertain_first, draft)

    for rejection in made["left_out"][:_MAX_WARNINGS]:
        warn(f"{rejection['place']}: {rejection['reason']}; left out")
    if len(made["left_out"]) > _MAX_WARNINGS:
        warn(f"{len(made['left_out']):,} dialogs in all were left out; --json lists them")
    if made["without_picture"]:
        unseen = counted(made["without_picture"], "dialog has", "dialogs have")
        warn(f"{unseen} no picture, so workers get only the text")
    if as_json:
        print_json(made)
        return
    counts = (counted(made[f"{noun}s"], noun) for noun in ("survey", "pronoun", "dialog"))
    out.print("{} on {} of {}; {:,} to go".format(*counts, made["remaining"]))
    out.print(f"Send workers the files in {Path(made['batch'], 'pages')}, and keep key.json to yourself.")
    out.print(f"Put their answers in {folder / ANSWERS_FOLDER}, then run `viscoref adjudicate`.")
    if draft:
        out.print(f"Model-labelled draft, for training only: {made['draft']}")


def adjudicate(
    answers: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="ANSWERS",
            help="Saved answers, Mechanical Turk's results, or folders of them.",
            show_default="answers, in the folder of surveys",
        ),
    ] = None,
    surveys: SurveysOption = None,
    target: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="FOLDER", help="Where the VisPro files go.", show_default="the workspace's data"
        ),
    ] = None,
    min_answers: Annotated[int, typer.Option(min=1, help="Kept answers that each pronoun needs.")] = 3,
    as_json: JsonFlag = False,
    overwrite: OverwriteFlag = False,
) -> None:
    """Turn workers' answers into VisPro files, and report their quality."""
    from viscoref.core.paths import Workspace
    from viscoref.survey import adjudication
    from viscoref.survey.batches import ANSWERS_FOLDER

    if target is None:
        workspace = Workspace.nearest()
        if workspace is None:
            raise InputError(f"{Path.cwd()} is in no workspace; go to one, or name a folder with --out")
        target = workspace.data
    folder = _survey_folder(surveys)
    report = adjudication.adjudicate(
        folder, answers or [folder / ANSWERS_FOLDER], target, min_answers, overwrite
    )
    if as_json:
        print_json(report)
    else:
        _show(report, folder, min_answers)
    if not report["dialogs"]:
        raise InputError(
            f"nothing was labelled, because no dialog has {counted(min_answers, 'kept answer')} for each "
            f"pronoun; see {folder / adjudication.MISSING_FILE}, and add answers or lower --min-answers"
        )


def _show(report: dict[str, Any], folder: Path, min_answers: int) -> None:
    from viscoref.survey import adjudication

    out.print(_table(report))
    for path in (*report["files"], folder / adjudication.WORKERS_FILE):
        out.print(f"Wrote {path}")
    if report["too_few_answers"]:
        pronouns = counted(len(report["too_few_answers"]), "pronoun has", "pronouns have")
        waiting = counted(report["waiting_dialogs"], "dialog waits", "dialogs wait")
        out.print(
            f"{pronouns} fewer than {counted(min_answers, 'answer')}, so {waiting}; "
            f"see {folder / adjudication.MISSING_FILE}"
        )


def _survey_folder(given: Path | None) -> Path:
    from viscoref.core.paths import Workspace

    workspace = Workspace.nearest()
    return given or (workspace.root if workspace else Path()) / "surveys"


def _table(report: dict[str, Any]) -> Table:
    submissions, answers, types = report["submissions"], report["answers"], report["types"]
    # The paper's figures are from its sections 2.1, 2.3 and 2.4.
    rows = [
        ("Workers", report["workers"], "186"),
        ("Surveys filled in", submissions["received"], ""),
        ("  dropped: checkpoint wrong", submissions["failed_checkpoint"], ""),
        ("  dropped: checkpoint blank", submissions["blank_checkpoint"], ""),
        ("  incomplete", submissions["incomplete"], ""),
        ("Rejected on Mechanical Turk", submissions["rejected_on_mturk"], ""),
        ("Answers", answers["received"], "122,443"),
        ("  kept", answers["kept"], "116,300"),
        ("Answers sent again, counted once", answers["repeated"], ""),
        ("Dialogs labelled", report["dialogs"], "5,000"),
        *((f"  {split}", count, "") for split, count in report["splits"].items()),
        ("Pronouns", report["pronouns"], "29,722"),
        ("  in a dialog", report["pronouns_per_dialog"], "5.94"),
        ("  settled by a tie rule", report["ties"], ""),
        ("  unlisted, %", types["unlisted"], "5.67"),
        ("  non-referential, %", types["nothing"], "20.90"),
        ("  listed, %", types["listed"], "73.43"),
        ("    not discussed, %", report["not_discussed"], "13.45"),
        ("    antecedents each", report["antecedents_per_pronoun"], "2.06"),
        ("Agreement (MUC)", report["agreement"], "72.4"),
    ]
    table = Table("", Column("These answers", justify="right"), Column("VisPro", justify="right"))
    for name, value, published in rows:
        shown = "-" if value is None else f"{value:.2f}" if isinstance(value, float) else f"{value:,}"
        table.add_row(name, shown, published)
    return table
