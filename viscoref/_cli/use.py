"""The commands that put a trained model to a person's own dialog."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viscoref._cli.console import JsonFlag, ModelOption, print_json
from viscoref._core.errors import InputError
from viscoref._core.progress import stderr, warn

if TYPE_CHECKING:
    from viscoref._api.dialog import Dialog

DialogArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DIALOG",
        help="A text file, whose turns may have labels such as Caption:, Q:, A: or User:, or JSON.",
        show_default=False,
    ),
]
ImageOption = Annotated[
    Path | None, typer.Option(help="The picture that the dialog is about.", show_default=False)
]


def resolve(
    file: DialogArgument,
    image: ImageOption = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
    draw: Annotated[
        Path | None,
        typer.Option(
            metavar="F.png", help="Write the picture with the boxes drawn on it.", show_default=False
        ),
    ] = None,
) -> None:
    """Say what each pronoun of a dialog refers to, and rewrite the dialog without them."""
    from viscoref._cli.drawing import check_drawing, draw_boxes

    dialog = _read(file, image)
    if draw:
        check_drawing(draw, dialog.picture)

    from viscoref._api.pictures import open_picture
    from viscoref._api.resolver import Resolver
    from viscoref._cli.use_display import show_resolution

    with _plain_warnings():
        resolver = Resolver(model)
        resolution = resolver.resolve(dialog)
    if draw and dialog.picture:
        draw_boxes(open_picture(dialog.picture), resolution, draw)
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
    from viscoref._api.dialog import turns_of
    from viscoref._core.formats.turns import last_question

    dialog = _read(file, image)
    if option:
        dialog = replace(dialog, options=option)
    try:
        last_question(turns_of(dialog))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error

    from viscoref._api.ranker import Ranker
    from viscoref._cli.use_display import show_ranking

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
    from viscoref._api.reading import read_dialog

    with _plain_warnings():
        dialog = read_dialog(file)
    return dialog if image is None else replace(dialog, picture=image)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        # These are part of the command's answer, whatever PYTHONWARNINGS says.
        warnings.filterwarnings("always", "this model|.*nothing is read from the key")
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


def _say_if_synthetic(synthetic: bool) -> None:
    if synthetic:
        stderr.print(
            "This model was trained on the synthetic demo corpus, and knows little else.", style="dim"
        )
