"""The `viscoref` command. Each command imports what it needs when it runs, so that --help is quick."""

from typing import Annotated

import typer

from viscoref import __version__
from viscoref.cli import (
    cluster,
    compare,
    corenlp,
    export,
    heat_map,
    predict,
    retrain,
    score,
    select,
    serve,
    stage,
    survey,
    use,
    workspace,
)
from viscoref.cli.skinny import check_installed, explaining_missing_libraries
from viscoref.core.progress import errors_as_one_line
from viscoref.core.telemetry import switch_off_telemetry

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (workspace.init, workspace.doctor, workspace.run, workspace.ui):
    app.command()(command)
for cluster_command in (cluster.submit, cluster.attach, cluster.stop, cluster.clean):
    app.command()(cluster_command)
app.add_typer(predict.app, name="predict")
app.command()(select.select)
app.command(hidden=True)(stage.stage)
app.add_typer(score.app, name="score")
app.command()(compare.compare)
app.command()(use.resolve)
app.command()(use.answer)
app.command()(serve.serve)
app.command()(export.export)
app.command()(heat_map.heat_map)
app.command()(retrain.retrain)
app.command()(retrain.rollback)
app.command()(survey.survey)
app.command()(survey.adjudicate)
app.command()(corenlp.fetch_corenlp)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback(help="Pronoun resolution and answer ranking for conversations about pictures.")
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    allowed: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-code",
            metavar="MODULE:CLASS",
            help="Let a model that was made by this class import its module. Name only code that you trust.",
            show_default=False,
        ),
    ] = None,
) -> None:
    check_installed(context.invoked_subcommand)
    switch_off_telemetry()
    if allowed:
        from viscoref.core.own_code import allow_code

        for system in allowed:
            allow_code(system)


def main() -> None:
    with errors_as_one_line(), explaining_missing_libraries():
        app(prog_name="viscoref")
