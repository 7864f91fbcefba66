"""`viscoref predict`: a trained model's output in the official formats."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viscoref.cli.console import ModelOption, OverwriteFlag, out
from viscoref.core.errors import InputError
from viscoref.core.outputs import Output
from viscoref.core.progress import counted, tracked, warn

if TYPE_CHECKING:
    from viscoref.core.model_info import CorefInfo, ModelInfo
    from viscoref.corpora.records import CorefDialog
    from viscoref.pipelines.data.region_store import RegionStore

app = typer.Typer(help="Write predictions in the official formats.", no_args_is_help=True)

OutOption = Annotated[Path, typer.Option("--out", help="The file to write.", show_default=False)]


class Protocol(StrEnum):
    pool = "pool"
    caption = "caption"


@app.command()
def coref(
    file: Annotated[Path, typer.Argument(help="VisPro, VD-Ref, JSON Lines, CoNLL-2012, CoNLL-U or GAP.")],
    target: Annotated[
        Path,
        typer.Option("--out", help="The file to write: CoNLL-2012 if it ends in .conll.", show_default=False),
    ],
    protocol: Annotated[
        Protocol | None,
        typer.Option(help="docs/scores.md explains the two.", show_default="pool from VisPro to JSON Lines"),
    ] = None,
    model: ModelOption = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Resolve the pronouns of a file of tokenised dialogs, with or without labels."""
    from viscoref.corpora.conll import has_conll_name
    from viscoref.corpora.labelled import read_coref_dialogs
    from viscoref.corpora.predictions import write_conll_predictions, write_coref_predictions
    from viscoref.pipelines.tracking.locate import model_folder

    output = _checked_output("coref", file, target, overwrite)
    as_conll = has_conll_name(target)
    if as_conll and protocol == Protocol.pool:
        raise InputError(
            "CoNLL has no place for a pool's phrases; use --protocol caption, or write JSON Lines"
        )
    (dialogs, titles), folder = read_coref_dialogs(file, labelled=False), model_folder("coref", model)
    source = dialogs[0].source

    from viscoref.models.coref.decoding import predict
    from viscoref.models.coref.systems import load_resolver

    resolver = load_resolver(folder)
    has_pool = source == "vispro" and not as_conll and resolver.reads_words
    protocol = protocol or (Protocol.pool if has_pool else Protocol.caption)
    if (
        protocol == "pool"
        and resolver.reads_words
        and not (resolver.info.negatives or resolver.info.synthetic)
    ):
        raise InputError(
            f"{folder} has no phrases to fill a pool with, and a shared model has only VisPro's; "
            "use --protocol caption, or name the model's folder in its own workspace"
        )
    if source != "chat" and protocol not in resolver.info.settings.trained_protocols:
        warn(f"the model was not trained under the {protocol} protocol")
    if source != "chat":
        dialogs = _with_pictures(dialogs, resolver.info)
    predictions = predict(resolver, dialogs, "pool" if protocol == "pool" else "caption")
    with output.writing():
        if as_conll:
            write_conll_predictions(target, dialogs, predictions, titles)
        else:
            write_coref_predictions(target, predictions)
    _report(resolver.info, counted(len(dialogs), "dialog"), target)


def _with_pictures(dialogs: "list[CorefDialog]", info: "CorefInfo") -> "list[CorefDialog]":
    from viscoref.pipelines.data.coref_data import with_objects, with_picture_vectors

    if any(dialog.objects is None for dialog in dialogs) and (store := _regions(info)):
        dialogs = with_objects(dialogs, store)
    if info.picture_width:
        if store := _regions(info):
            dialogs = with_picture_vectors(dialogs, store.get)
        if unseen := sum(dialog.picture_vector is None for dialog in dialogs):
            warn(f"no picture was detected for {counted(unseen, 'dialog')}, so its vector is zeros")
    if missing := sum(dialog.objects is None for dialog in dialogs):
        warn(
            f"{counted(missing, 'dialog has', 'dialogs have')} neither object_detection nor a detected "
            "picture, so only the text is read"
        )
    return dialogs


@app.command()
def ranks(
    file: Annotated[Path, typer.Argument(help="A VisDial val or test file.")],
    target: OutOption,
    model: ModelOption = None,
    pictures: Annotated[
        Path | None,
        typer.Option(help="A folder of pictures, in place of the workspace's features.", show_default=False),
    ] = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Rank the options of a VisDial file, as an EvalAI submission."""
    from viscoref.corpora.predictions import check_submittable, write_ranks
    from viscoref.corpora.strings import FreshStrings
    from viscoref.corpora.visdial import VisDialFile
    from viscoref.pipelines.tracking.locate import model_folder

    output = _checked_output("ranks", file, target, overwrite)
    source = VisDialFile(file)
    dialogs, folder = source.evaluation_dialogs(), model_folder("dialog", model)
    check_submittable(dialogs, file)

    from viscoref.english.backends import fetch_analyser, load_analyser
    from viscoref.models.dialog.systems import load_ranker
    from viscoref.models.vision.regions import RegionLookup
    from viscoref.pipelines.data.fresh_regions import FreshRegions
    from viscoref.pipelines.data.ranker_inputs import RankerInputs

    ranker = load_ranker(folder)
    fetch_analyser(ranker.info.analyse)
    strings = FreshStrings(source.used_strings(), load_analyser(ranker.info.analyse))
    regions: RegionLookup | None = None
    if pictures:
        regions = FreshRegions.of_folder(ranker.info.detect, pictures, {one.picture for one in dialogs})
        if not ranker.uses_pictures:
            warn("this model was trained on text alone, so the pictures are not used")
    elif ranker.reads_pixels:
        raise InputError("this model looks at the pictures themselves; name their folder with --pictures")
    elif ranker.info.feature_width:
        regions = _regions(ranker.info)
    inputs = RankerInputs(ranker, strings, regions)
    if ranker.uses_pictures and (missing := sum(not inputs.has_picture(dialog) for dialog in dialogs)):
        place = pictures or "the workspace's detect stage"
        unseen = counted(missing, "dialog has", "dialogs have")
        warn(f"{unseen} no picture in {place}, so only the text is read")
    rounds = [found for ranked in inputs.rank(tracked("dialogs", dialogs)) for found in ranked]
    with output.writing():
        write_ranks(target, rounds)
    _report(ranker.info, f"{counted(len(rounds), 'round')} of {counted(len(dialogs), 'dialog')}", target)


@app.command()
def boxes(
    file: Annotated[Path, typer.Argument(help="A VD-Ref file.")],
    target: OutOption,
    pictures: Annotated[Path, typer.Option(help="The folder of its pictures.", show_default=False)],
    model: ModelOption = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Find the boxes of a VD-Ref file's pronouns and phrases."""
    from viscoref.core.rejects import all_or_error
    from viscoref.corpora.boxes import write_box_predictions
    from viscoref.corpora.catalog import pictures_in
    from viscoref.corpora.vispro import read_vd_ref
    from viscoref.pipelines.tracking.locate import model_folder

    output = _checked_output("boxes", file, target, overwrite)
    dialogs, folder = list(all_or_error(read_vd_ref(file), file)), model_folder("coref", model)
    files = pictures_in(pictures, {one.picture for one in dialogs})
    if missing := sorted({one.picture for one in dialogs} - files.keys()):
        raise InputError(
            f"{pictures} lacks {counted(len(missing), 'picture')}, such as {missing[0]}; "
            f"add them, or take their dialogs out of {file}"
        )

    from viscoref.models.coref.systems import load_resolver
    from viscoref.pipelines.data.fresh_regions import FreshRegions
    from viscoref.pipelines.evaluation.box_predictions import Naming, predict_boxes

    resolver, naming = load_resolver(folder), Naming.saved(folder)
    fresh, predictions = FreshRegions(resolver.info.detect, files, Path()), []
    for dialog in tracked("dialogs", dialogs):
        picture = fresh.open(dialog.picture)
        predictions.append(predict_boxes(resolver, naming, dialog, picture, fresh.detect(picture)))
    with output.writing():
        write_box_predictions(target, predictions)
    _report(resolver.info, counted(len(dialogs), "dialog"), target)


def _checked_output(command: str, file: Path, target: Path, overwrite: bool) -> Output:
    output = Output(target, f"predict {command}", {file: "the input itself"}, overwrite)
    output.check()
    return output


def _regions(info: "ModelInfo") -> "RegionStore | None":
    from viscoref.core.manifest import MANIFEST_FILE
    from viscoref.core.paths import Workspace
    from viscoref.pipelines.data.region_store import RegionStore

    workspace = Workspace.nearest()
    if workspace is None or not (workspace.output("detect") / MANIFEST_FILE).exists():
        return None
    store = RegionStore(workspace.output("detect"))
    if not store.detector.serves(info.detect):
        theirs, ours = store.detector.identity, info.detect.identity
        raise InputError(
            f"the model was trained on regions from {ours}, but this workspace has those of {theirs}; "
            "set detect in params.yaml as the model has it, and run `viscoref run detect`"
        )
    return store


def _report(info: "ModelInfo", what: str, target: Path) -> None:
    label = ", by a model trained on synthetic data" if info.synthetic else ""
    out.print(f"Wrote {what} to {target}{label}.")
