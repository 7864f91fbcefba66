"""`viscoref adjudicate`: from answer files to VisPro files and a report."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.outputs import Output
from viscoref.core.paths import SPLITS
from viscoref.core.progress import counted
from viscoref.corpora.vispro import read_whole_vispro
from viscoref.survey.answers import TYPE_NAMES, read_answers
from viscoref.survey.dialogs import Answers
from viscoref.survey.keys import Key, batch_folders, read_keys
from viscoref.survey.labels import Record, split_of, vispro_record, write_records
from viscoref.survey.quality import Worker, agreement, screen
from viscoref.survey.spreadsheets import write_rows
from viscoref.survey.voting import vote

WORKERS_FILE = "workers.csv"
MISSING_FILE = "too-few-answers.csv"
_MISSING_COLUMNS = ("survey", "question", "dialog", "word", "pronoun", "answers")


def adjudicate(
    folder: Path, answer_paths: Sequence[Path], out: Path, min_answers: int, overwrite: bool = False
) -> dict[str, Any]:
    key = read_keys(folder)
    if not key.surveys:
        raise InputError(f"{folder} holds no surveys; name the folder that `survey` wrote with --surveys")
    submissions = read_answers(answer_paths, key)
    workers = screen(submissions, key)
    by_dialog: dict[str, list[Answers]] = defaultdict(list)
    for worker in workers.values():
        for name, answers in worker.kept.items():
            by_dialog[name].append(answers)

    missing = _too_few_answers(key, by_dialog, min_answers)
    waiting = {row["dialog"] for row in missing}
    labels, ties = {}, 0
    records: dict[str, list[Record]] = {split: [] for split in SPLITS}
    for dialog in key.real_dialogs():
        if dialog.key not in waiting:
            labels[dialog.key], tied = vote(by_dialog[dialog.key])
            ties += len(tied)
            records[split_of(dialog)].append(vispro_record(dialog, labels[dialog.key], "workers"))

    inputs = dict.fromkeys([*batch_folders(folder).values(), *answer_paths], "one of the inputs")
    files = _write_splits(records, out, folder.resolve().name, inputs, overwrite)
    votes = Counter(
        (name, word) for name, found in by_dialog.items() for answers in found for word in answers
    )
    scores = {name: agreement(worker, labels, votes) for name, worker in workers.items()}
    _write_workers(folder / WORKERS_FILE, workers, scores)
    write_rows(folder / MISSING_FILE, _MISSING_COLUMNS, (row.values() for row in missing), excel=True)
    return {
        "files": [str(path) for path in files],
        "splits": {split: len(found) for split, found in records.items()},
        **_statistics([record for found in records.values() for record in found]),
        "ties": ties,
        "agreement": _mean([score for score in scores.values() if score is not None]),
        "workers": len(workers),
        "submissions": {
            "received": len(submissions.sheets),
            "failed_checkpoint": sum(len(worker.failed) for worker in workers.values()),
            "blank_checkpoint": sum(len(worker.unchecked) for worker in workers.values()),
            "incomplete": sum(worker.incomplete for worker in workers.values()),
            "rejected_on_mturk": submissions.rejected,
        },
        "answers": {
            "received": sum(worker.answered for worker in workers.values()),
            "kept": sum(len(answers) for found in by_dialog.values() for answers in found),
            "repeated": submissions.repeated,
        },
        "waiting_dialogs": len(waiting),
        "too_few_answers": missing,
    }


def _too_few_answers(key: Key, by_dialog: dict[str, list[Answers]], wanted: int) -> list[dict[str, Any]]:
    missing = []
    for survey, questions in key.surveys.items():
        for number, question in enumerate(questions, 1):
            count = sum(question.word in answers for answers in by_dialog.get(question.dialog, []))
            if count < wanted and not question.expected:
                text = key.dialogs[question.dialog].words[question.word]
                values = (survey, f"q{number}", question.dialog, question.word, text, count)
                missing.append(dict(zip(_MISSING_COLUMNS, values, strict=True)))
    return missing


def _write_splits(
    records: dict[str, list[Record]], out: Path, name: str, inputs: dict[Path, str], overwrite: bool
) -> list[Path]:
    paths = {split: out / f"{split}.vispro.{name}.jsonlines" for split in SPLITS}
    for split, path in paths.items():
        already_written = (
            {dialog.key for dialog in read_whole_vispro(path, labelled=False)} if path.exists() else set()
        )
        if lost := already_written - {record["doc_key"] for record in records[split]}:
            raise InputError(
                f"{path} has {counted(len(lost), 'dialog')} that these answers don't label; "
                "give the earlier answer files too, or delete it to start again"
            )
    # Ingest refuses an empty file.
    filled = [split for split in SPLITS if records[split]]
    outputs = [_checked(Output(paths[one], "adjudicate", inputs, overwrite), records[one]) for one in filled]
    for split, output in zip(filled, outputs, strict=True):
        with output.writing():
            write_records(output.path, records[split])
    return [output.path for output in outputs]


def _checked(output: Output, records: list[Record]) -> Output:
    """Labels that were written elsewhere, as in another clone, may be replaced if all their lines stay."""
    is_unknown = output.path.is_file() and output.last_written() is None
    lines = {json.dumps(one).encode() for one in records}
    if is_unknown and lines.issuperset(output.path.read_bytes().splitlines()):
        return replace(output, overwrite=True)
    output.check()
    return output


def _write_workers(path: Path, workers: dict[str, Worker], scores: dict[str, float | None]) -> None:
    rows = []
    for name, worker in workers.items():
        score, dropped = scores[name], worker.failed + worker.unchecked
        rows.append((name, worker.surveys, len(dropped), score and round(score, 1), " ".join(dropped)))
    write_rows(path, ("worker", "surveys", "dropped", "agreement", "dropped_surveys"), rows, excel=True)


def _statistics(records: list[Record]) -> dict[str, Any]:
    """The statistics of Yu et al., sections 2.1 and 2.4. Shares are percentages."""
    pronouns = [info for record in records for info in record["pronoun_info"]]
    listed = [info for info in pronouns if info["correct_NPs"]]
    forms: Counter[str] = Counter()
    for record in records:
        words = [word.lower() for sentence in record["sentences"] for word in sentence]
        forms.update(words[info["current_pronoun"][0]] for info in record["pronoun_info"])
    return {
        "dialogs": len(records),
        "pronouns": len(pronouns),
        "pronouns_per_dialog": _mean([len(record["pronoun_info"]) for record in records]),
        "pronoun_counts": dict(forms.most_common()),
        "types": {
            name: _mean([100 * (info["reference_type"] == kind) for info in pronouns])
            for name, kind in TYPE_NAMES.items()
        },
        "not_discussed": _mean([100 * info["not_discussed"] for info in listed]),
        "antecedents_per_pronoun": _mean([len(info["correct_NPs"]) for info in listed]),
    }


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None
