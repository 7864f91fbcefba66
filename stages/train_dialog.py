"""Fit one variant of the ranker."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import folder_digest, seed_from
from viscoref.core.model_info import INFO_FILE, MATCHER_FOLDER, CorefInfo, DialogInfo, read_info
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.ranker_settings import DialogSettings, TrainedRankerSettings, TransformerSettings
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, shards, without_options
from viscoref.models.dialog.answer_bank import PUBLISHED_BANK_FILE, write_answer_bank
from viscoref.models.dialog.systems import network_class
from viscoref.pipelines.data.dense_labels import load_dense_labels
from viscoref.pipelines.data.published import publication_check
from viscoref.pipelines.data.ranking_splits import ranking_evaluation
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.runtime.addresses import addresses_in
from viscoref.pipelines.training.dialog import DialogTask
from viscoref.pipelines.training.matcher_fitting import fit_matcher
from viscoref.pipelines.training.task import untrained_model
from viscoref.stages._publishing import Work, publishing
from viscoref.stages._reusing import reuse_model
from viscoref.stages._training import record_untrained, train

_CALIBRATION_PICTURES = 128


def run(workspace: Workspace, variant: str) -> None:
    settings, inputs = workspace.settings.dialog_variant(variant), ("options", "analyse", "detect")
    with publishing(
        __name__,
        workspace,
        workspace.output("train_dialog", variant),
        settings,
        inputs,
        other_inputs=_resolver(workspace, settings),
    ) as work:
        if reuse_model(workspace, "dialog", variant, work):
            return
        if isinstance(settings, TrainedRankerSettings):
            task = build_task(workspace, variant, work)
            upstream = workspace.settings.model_dump(include=set(inputs))
            add_matcher = partial(_add_matcher, workspace, task.info, work)
            train(workspace, "dialog", variant, task, work, upstream, then=add_matcher)
        else:
            # Building it fetches its weights, and finds a wrong setting.
            info, _ = _info_and_sample(workspace, settings, work)
            untrained_model(network_class(settings.system), info, addresses_in(settings)).save(work.output)
            record_untrained(
                workspace, "dialog", variant, settings.model_dump(include={"system", "encoder"}), work
            )
        write_answer_bank(work.output, _training_dialogs(workspace))
        published = filter(publication_check(workspace.output("ingest")), _training_dialogs(workspace))
        write_answer_bank(work.output, published, PUBLISHED_BANK_FILE)


def _training_dialogs(workspace: Workspace) -> Iterator[Dialog]:
    return chain.from_iterable(map(without_options, shards(workspace.output("options") / "train")))


def _add_matcher(workspace: Workspace, info: DialogInfo[Any], work: Work) -> None:
    if info.settings.has_matcher:
        strings, store = StoredStrings(workspace.output("analyse")), RegionStore(workspace.output("detect"))
        is_published = publication_check(workspace.output("ingest"))
        matcher = fit_matcher(info, workspace.output("options") / "train", strings, store, is_published)
        matcher.save(work.output / MATCHER_FOLDER)


def _resolver(workspace: Workspace, settings: DialogSettings) -> dict[str, str]:
    """DVC can't make a dependency of a variant's setting, so the resolver has to be there already."""
    if not (isinstance(settings, TransformerSettings) and settings.resolver):
        return {}
    folder = workspace.root / Path(settings.resolver).expanduser()
    if not (folder / INFO_FILE).is_file():
        raise InputError(
            f"params.yaml: resolver is {settings.resolver}, which holds no model; "
            "run `viscoref run train_coref` first, or name another folder"
        )
    if not read_info(folder, CorefInfo).settings.keep_out_visdial:
        ingested = workspace.output("ingest")
        evaluation = ranking_evaluation(ingested / "dialogs")
        labelled = COREF_DIALOGS.read_folder(ingested / "coref" / "train")
        if count := sum(bool(one.identities & evaluation) for one in labelled):
            raise InputError(
                f"{count:,} of the resolver's training dialogs are in VisDial's val or test, and would leak "
                "into the ranker's scores; train it with train_coref.keep_out_visdial set to true"
            )
    return {"resolver": folder_digest(folder)}


def build_task(workspace: Workspace, variant: str, work: Work) -> DialogTask:
    settings, options = workspace.settings.dialog_variant(variant), workspace.output("options")
    assert isinstance(settings, TrainedRankerSettings)
    info, sample = _info_and_sample(workspace, settings, work)
    dense = load_dense_labels(options) if settings.dense_steps else None
    return DialogTask(info, options, workspace.output("analyse"), workspace.output("detect"), sample, dense)


def _info_and_sample(
    workspace: Workspace, settings: DialogSettings, work: Work
) -> tuple[DialogInfo[Any], list[str]]:
    """The sample names some of the training pictures."""
    options, store = workspace.output("options"), RegionStore(workspace.output("detect"))
    pictures = [
        key
        for path in shards(options / "train")
        for key in DIALOGS.read_arrow(path, ["picture"])[0].to_pylist()
    ]
    if not pictures:
        raise InputError(
            "the ranker has no dialog to train on; add visdial_1.0_train.json, or set run.dialog to []"
        )
    missing = [picture for picture in pictures if store.labels(picture) is None]
    if missing and settings.without_picture == "refuse":
        raise InputError(
            f"{counted(len(missing), 'training dialog has', 'training dialogs have')} no picture, such as "
            f"image_id {missing[0]}; add the pictures, or set train_dialog.without_picture to text"
        )
    work.summary.update(train=len(pictures), without_picture=len(missing))
    say(f"{counted(len(pictures), 'dialog')}, {len(missing):,} with no picture")
    sample = sorted(set(pictures) - set(missing), key=seed_from)[:_CALIBRATION_PICTURES]
    regions = store.get(sample[0]) if sample else None
    info = DialogInfo(
        synthetic=work.synthetic,
        detect=store.detector if settings.has_matcher else store.detector.without_encoder,
        has_published_words=True,
        settings=settings,
        analyse=workspace.settings.analyse,
        feature_width=regions.features.shape[1] if regions else None,
    )
    return info, sample
