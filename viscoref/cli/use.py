"""The commands that put a trained model to a person's own dialog."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from viscoref.cli.console import JsonFlag, KeyOption, ModelOption, OverwriteFlag, named_keys, out, print_json
from viscoref.cli.notices import plain_warnings, say_if_synthetic
from viscoref.core.errors import InputError
from viscoref.core.progress import counted

if TYPE_CHECKING:
    from viscoref.dialogs.dialog import Dialog

DialogArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DIALOG",
        help="A text file, whose turns may have labels such as Caption:, Q:, A: or User:, or JSON. "
        "With --out, a log of many dialogs: JSON Lines, JSON, CSV, TSV, .xlsx or Parquet.",
        show_default=False,
    ),
]
ImageOption = Annotated[
    Path | None, typer.Option(help="The picture that the dialog is about.", show_default=False)
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="F.jsonl",
        help="Read a log, and write one line for each dialog here. A stopped run goes on where it ended.",
        show_default=False,
    ),
]
NoPicturesFlag = Annotated[bool, typer.Option("--no-pictures", help="Leave a log's pictures out.")]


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
    page: Annotated[
        Path | None,
        typer.Option(
            metavar="F.html",
            help="Write a page that shows the dialog, or a whole log, with its chains, rewrites and boxes.",
            show_default=False,
        ),
    ] = None,
    target: OutOption = None,
    rewritten: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="With --out: also copy the log here, in its own format, with its turns rewritten.",
            show_default=False,
        ),
    ] = None,
    no_pictures: NoPicturesFlag = False,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            help="Rewrite only pronouns of at least this confidence, from 0 to 1.",
            show_default="the model's own",
        ),
    ] = None,
    last_turn_only: Annotated[
        bool, typer.Option("--last-turn-only", help="Rewrite only the last turn.")
    ] = False,
    once_a_sentence: Annotated[
        bool,
        typer.Option("--once-a-sentence", help="Leave a pronoun whose sentence already names its thing."),
    ] = False,
    key: KeyOption = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Say what each pronoun of a dialog refers to, and rewrite the dialog without them."""
    rewriting: dict[str, Any] = {
        "min_confidence": min_confidence,
        "last_turn_only": last_turn_only,
        "once_a_sentence": once_a_sentence,
    }
    _check_flags(
        target,
        {"--image": image, "--draw": draw},
        {"--rewritten": rewritten, "--no-pictures": no_pictures and (not page or image or draw)},
    )
    keys, shown, is_log = named_keys(key), None, bool(target or no_pictures)
    if page:
        from viscoref.cli.page import check_page, has_several_dialogs, write_page

        shown = check_page(page, file, image, [target, rewritten, draw], overwrite)
        is_log = is_log or (not (image or draw) and has_several_dialogs(file, keys))
    if is_log:
        from viscoref.cli.bulk import LogRun
        from viscoref.cli.use_on_logs import resolve_log

        run = LogRun.checked("resolve", file, target, rewritten, overwrite) if target else None
        with plain_warnings():
            counts, synthetic = resolve_log(file, run, shown, model, not no_pictures, keys, rewriting)
        return _report(counts, synthetic, target, as_json, page)

    from viscoref.cli.drawing import check_drawing, draw_boxes

    dialog = _read(file, image, keys)
    drawing = check_drawing(draw, file, dialog.picture, overwrite) if draw else None

    from viscoref.api.resolver import Resolver
    from viscoref.cli.use_display import show_resolution

    with plain_warnings():
        resolver = Resolver(model, **rewriting)
        resolution = resolver.resolve(dialog)
    if drawing and dialog.picture:
        from viscoref.dialogs.dialog import turns_of
        from viscoref.dialogs.turns import sent_pictures
        from viscoref.resolving.pictures import open_picture  # it imports torch

        number = sent_pictures(turns_of(dialog)).index(dialog.picture)
        draw_boxes(open_picture(dialog.picture), number, resolution, drawing)
    if shown:
        write_page(shown, file, [(dialog, asdict(resolution))], resolver.synthetic)
    if as_json:
        print_json(asdict(resolution))
    else:
        show_resolution(dialog, resolution)
    return say_if_synthetic(resolver.synthetic)


def answer(
    file: DialogArgument,
    image: ImageOption = None,
    option: Annotated[
        list[str] | None,
        typer.Option(
            help="An answer to rank; repeat it for each. With none, the model finds or writes its own.",
            show_default=False,
        ),
    ] = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
    target: OutOption = None,
    no_pictures: NoPicturesFlag = False,
    key: KeyOption = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Answer the last question of a dialog, or rank answers to it."""
    _check_flags(target, {"--image": image, "--option": option}, {"--no-pictures": no_pictures})
    if target:
        from viscoref.cli.bulk import LogRun
        from viscoref.cli.use_on_logs import answer_log

        run = LogRun.checked("answer", file, target, None, overwrite)
        with plain_warnings():
            return _report(*answer_log(run, model, not no_pictures, named_keys(key)), target, as_json)

    from viscoref.dialogs.dialog import turns_of
    from viscoref.dialogs.turns import last_question

    dialog = _read(file, image, named_keys(key))
    if option:
        dialog = replace(dialog, options=option)
    try:
        last_question(turns_of(dialog))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error

    from viscoref.api.ranker import Ranker
    from viscoref.cli.use_display import show_ranking

    with plain_warnings():
        ranker = Ranker(model)
        ranking = ranker.answer(dialog)
    if as_json:
        print_json(asdict(ranking))
    else:
        show_ranking(ranking)
    return say_if_synthetic(ranker.synthetic)


def _check_flags(target: Path | None, for_one_dialog: dict[str, Any], for_logs: dict[str, Any]) -> None:
    for flag, value in (for_one_dialog if target else for_logs).items():
        if value and target:
            raise InputError(f"{flag} is for one dialog, and --out for a log; leave one of them out")
        if value:
            raise InputError(f"{flag} is for a log; add --out F.jsonl")


def _report(
    counts: dict[str, int], synthetic: bool, target: Path | None, as_json: bool, page: Path | None = None
) -> None:
    if as_json:
        print_json(counts)
    for unit, path in (("line", target), ("dialog", page)):
        if path and not as_json:
            out.print(f"Wrote {counted(counts['dialogs'], unit)} to {path}.")
    say_if_synthetic(synthetic)


def _read(file: Path, image: Path | None, keys: dict[str, str]) -> "Dialog":
    """Before torch is loaded, so that a bad file is refused at once."""
    from viscoref.dialogs.reading import read_dialog

    with plain_warnings():
        dialog = read_dialog(file, keys=keys)
    return dialog if image is None else replace(dialog, picture=image)
