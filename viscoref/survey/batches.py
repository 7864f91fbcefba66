"""`viscoref survey`: choosing the next dialogs, and writing their batch whole or not at all."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from viscoref.core.errors import InputError, RecordError
from viscoref.core.progress import progress
from viscoref.core.rejects import Rejection
from viscoref.corpora.records import Dialog
from viscoref.survey.design import design_surveys
from viscoref.survey.dialogs import SurveyDialog, dialog_key, survey_dialog
from viscoref.survey.keys import batch_folders, read_keys, write_key
from viscoref.survey.labels import vispro_record, write_records
from viscoref.survey.pages import write_pages
from viscoref.survey.sources import Source

if TYPE_CHECKING:
    from viscoref.survey.model_labels import ModelLabels

ANSWERS_FOLDER = "answers"


def add_batch(
    folder: Path,
    source: Source,
    size: int,
    model: Path | None = None,
    uncertain_first: bool = False,
    draft: bool = False,
) -> dict[str, Any]:
    """Write a batch of the next `size` dialogs that no batch in `folder` has, and return a summary.

    `uncertain_first` and `draft` need `model`.
    """
    surveyed = read_keys(folder).dialogs
    fresh = {dialog_key(one): one for one in source.dialogs if not one.identities & source.labelled}
    waiting = [dialog for key, dialog in fresh.items() if key not in surveyed]
    waiting.sort(key=lambda dialog: dialog.picture not in source.pictures)
    left_out: list[Rejection] = []
    dialogs = list(islice(_prepared(waiting, source, left_out), None if uncertain_first else size))
    if not dialogs:
        cause = f" ({left_out[0].place}: {left_out[0].reason})" if left_out else ""
        raise InputError(f"no selected dialog is left to survey in {folder}{cause}; add more dialogs")
    labels = _model_labels(model, dialogs, source.objects) if model else {}
    if uncertain_first:
        dialogs = sorted(dialogs, key=lambda dialog: labels[dialog.key].confidence)[:size]

    number = max(batch_folders(folder), default=0) + 1
    target = folder / f"batch-{number:03d}"
    # Training takes a dialog's first copy by file name, and this name sorts after adjudicate's.
    draft_name = f"train.vispro.{folder.resolve().name}.model-labelled-{number:03d}.jsonlines"
    key = design_surveys(dialogs, number, set(source.pictures))
    (folder / ANSWERS_FOLDER).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        batch = Path(temporary) / target.name
        batch.mkdir()
        write_key(batch, key)
        write_pages(batch, key, source.picture)
        if draft:
            records = (vispro_record(dialog, labels[dialog.key].answers, "model") for dialog in dialogs)
            write_records(batch / draft_name, records)
        batch.rename(target)
    return {
        "batch": str(target),
        "surveys": len(key.surveys),
        "dialogs": len(dialogs),
        "pronouns": sum(len(dialog.pronouns) for dialog in dialogs),
        "without_picture": sum(dialog.picture not in source.pictures for dialog in dialogs),
        "remaining": len(waiting) - len(dialogs) - len(left_out),
        "draft": str(target / draft_name) if draft else None,
        "left_out": [asdict(rejection) for rejection in source.left_out + left_out],
    }


def _prepared(dialogs: list[Dialog], source: Source, left_out: list[Rejection]) -> Iterator[SurveyDialog]:
    for dialog in dialogs:
        try:
            yield survey_dialog(dialog, source.analyser)
        except RecordError as error:
            left_out.append(Rejection(f"the dialog about picture {dialog.picture}", str(error)))


def _model_labels(
    model: Path, dialogs: list[SurveyDialog], objects: Callable[[str], list[int] | None]
) -> dict[str, "ModelLabels"]:
    from viscoref.survey.model_labels import Labeller

    labeller, labels = Labeller(model), {}
    with progress("Resolving", len(dialogs)) as update:
        for dialog in dialogs:
            labels[dialog.key] = labeller.label(dialog, objects(dialog.picture))
            update(len(labels), "")
    return labels
