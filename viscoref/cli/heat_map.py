"""`viscoref heat-map`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from viscoref.cli.console import ModelOption, OverwriteFlag, out
from viscoref.cli.use import ImageOption
from viscoref.core.errors import InputError


def heat_map(
    file: Annotated[Path, typer.Argument(help="A dialog as for resolve, or with --key a VisPro file.")],
    target: Annotated[Path, typer.Option("--out", help="A .png, .svg or .pdf file.", show_default=False)],
    image: ImageOption = None,
    key: Annotated[
        str | None, typer.Option(help="The doc_key of a VisPro dialog.", show_default=False)
    ] = None,
    model: ModelOption = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Draw how strongly the resolver ties each phrase of a dialog to each detected object."""
    from viscoref.api.heat_map import FORMATS, draw_heat_map
    from viscoref.cli.drawing import picture_output
    from viscoref.corpora.vispro import read_whole_vispro
    from viscoref.dialogs.dialog import turns_of
    from viscoref.dialogs.reading import read_dialog
    from viscoref.models.coref.systems import load_resolver
    from viscoref.pipelines.tracking.locate import model_folder
    from viscoref.resolving.links import DialogInput
    from viscoref.resolving.passages import passages
    from viscoref.resolving.pictures import detect_in

    if target.suffix[1:].lower() not in FORMATS:
        raise InputError(f"--out {target} should end in one of {', '.join(FORMATS)}")
    picture = None
    if key is None:
        own = read_dialog(file)
        (dialog, *more), picture = (one.dialog for one in passages(DialogInput(turns_of(own)))), own.picture
        if more:
            raise InputError(f"{file} is too long for one heat map; keep it to 400 words")
    else:
        found = [one for one in read_whole_vispro(file, labelled=False) if one.key == key]
        if not found:
            raise InputError(f"{file} has no dialog with the doc_key {key}")
        dialog = found[0]
    picture = image or picture
    output = picture_output(target, "heat-map", file, picture, overwrite)
    if picture is None and dialog.objects is None:
        raise InputError("a heat map needs the dialog's picture; give it with --image")
    resolver = load_resolver(model_folder("coref", model))
    if picture is not None:
        regions = detect_in(picture, resolver.info.detect).regions
        dialog = replace(dialog, objects=regions.labels, picture_vector=regions.picture_vector)
    with output.writing():
        draw_heat_map(resolver, dialog, target)
    out.print(f"Wrote {target}.")
