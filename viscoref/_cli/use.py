"""The commands that put a trained model to a person's own dialog."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viscoref._cli.console import JsonFlag, ModelOption, err, print_json
from viscoref._errors import InputError
from viscoref._progress import warn

if TYPE_CHECKING:
    from viscoref._use.dialog import Dialog

DialogArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DIALOG",
        help="A text file, one utterance a line with an optional Caption:, Q: or A: before it, or JSON.",
        show_default=False,
    ),
]
ImageOption = Annotated[
    Path | None, typer.Option(help="The picture that the dialog is about.", show_default=False)
]


def resolve(
    file: DialogArgument, image: ImageOption = None, model: ModelOption = None, as_json: JsonFlag = False
) -> None:
    """Say what each pronoun of a dialog refers to, and rewrite the dialog without them."""
    dialog = _read(file, image)

    from viscoref._cli.use_display import show_resolution
    from viscoref._use.resolver import Resolver

    with _plain_warnings():
        resolver = Resolver(model)
        resolution = resolver.resolve(dialog)
    if as_json:
        print_json(asdict(resolution))
    else:
        show_resolution(dialog, resolution)
    _say_if_synthetic(resolver.synthetic)


def answer(
    file: DialogArgument,
    image: ImageOption = None,
    option: Annotated[
        list[str] | None,
        typer.Option(
            help="An answer to rank; repeat it for each. With none, answers from training are ranked.",
            show_default=False,
        ),
    ] = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rank answers to the last question of a dialog."""
    from viscoref._use.dialog import last_question, turns_of

    dialog = _read(file, image)
    if option:
        dialog = replace(dialog, options=option)
    try:
        last_question(turns_of(dialog))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error

    from viscoref._cli.use_display import show_ranking
    from viscoref._use.ranker import Ranker

    with _plain_warnings():
        ranker = Ranker(model)
        ranking = ranker.answer(dialog)
    if as_json:
        print_json(asdict(ranking))
    else:
        show_ranking(ranking)
    _say_if_synthetic(ranker.synthetic)


def _read(file: Path, image: Path | None) -> "Dialog":
    """Before torch is loaded, so that a bad file is refused at once."""
    from viscoref._use.reading import read_dialog

    dialog = read_dialog(file)
    return dialog if image is None else replace(dialog, picture=image)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        # These are part of the command's answer, whatever PYTHONWARNINGS says.
        warnings.filterwarnings("always", "this model")
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


def _say_if_synthetic(synthetic: bool) -> None:
    if synthetic:
        err.print("This model was trained on the synthetic demo corpus, and knows little else.", style="dim")
