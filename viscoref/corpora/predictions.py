"""The official prediction formats: clusters as VisPro and CoNLL-2012 write them, and EvalAI's ranks."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import whole_file
from viscoref.core.rejects import all_or_error
from viscoref.core.streams import read_records
from viscoref.corpora.conll import Title, conll_text
from viscoref.corpora.records import OPTION_COUNT, CorefDialog, Dialog, ImageId, picture_key
from viscoref.english.analysis import Span


class CorefPrediction(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    doc_key: str
    predicted_clusters: list[list[Span]]
    cdd_sentences: list[list[str]] = []
    # Ours, and ignored by the official scorer: (token, reference type) for each pronoun.
    pronoun_types: list[tuple[int, int]] = []


@dataclass(frozen=True)
class RankedRound:
    picture: str
    round_id: int  # from 1
    ranks: list[int]  # each option's rank, from 1


class _RawRanks(BaseModel):
    image_id: ImageId
    round_id: Annotated[int, Field(ge=1)]
    ranks: list[int]


class _RawResolution(BaseModel):
    id: str | int | None = None
    rewritten: Annotated[list[str], Field(min_length=1)]


def read_last_turns(path: Path) -> list[tuple[str | None, str]]:
    """The id and the last rewritten turn of each result that `viscoref resolve` wrote."""
    results = all_or_error(read_records(path, _RawResolution.model_validate, None), path)
    return [(None if one.id is None else str(one.id), one.rewritten[-1]) for one in results]


def read_coref_predictions(path: Path) -> list[CorefPrediction]:
    records = read_records(path, CorefPrediction.model_validate, lambda found: f"doc_key {found.doc_key}")
    return list(all_or_error(records, path))


def write_coref_predictions(path: Path, predictions: Iterable[CorefPrediction]) -> None:
    with whole_file(path) as draft:
        draft.write_text("".join(f"{found.model_dump_json()}\n" for found in predictions), encoding="utf-8")


def write_conll_predictions(
    path: Path,
    dialogs: Sequence[CorefDialog],
    predictions: Sequence[CorefPrediction],
    titles: Mapping[str, Title],
) -> None:
    """A dialog that was read from CoNLL keeps the title that `titles` has for its key."""
    texts = (
        conll_text(titles.get(one.key, (one.key, 0)), one.sentences, one.speakers, found.predicted_clusters)
        for one, found in zip(dialogs, predictions, strict=True)
    )
    with whole_file(path) as draft:
        draft.write_text("".join(texts), encoding="utf-8")


def read_ranks(path: Path) -> list[RankedRound]:
    records = read_records(
        path, _ranked_round, lambda found: f"round {found.round_id} of image_id {found.picture}"
    )
    return list(all_or_error(records, path))


def write_ranks(path: Path, rounds: Iterable[RankedRound]) -> None:
    entries = [
        {
            "image_id": int(found.picture) if found.picture.isdecimal() else found.picture,
            "round_id": found.round_id,
            "ranks": found.ranks,
        }
        for found in rounds
    ]
    with whole_file(path) as draft:
        draft.write_text(json.dumps(entries), encoding="utf-8")


def check_submittable(dialogs: Sequence[Dialog], path: Path) -> None:
    """EvalAI wants 100 ranks for every round of val, or for each dialog's last round of test."""
    only_last_round = not any(round_.options for dialog in dialogs for round_ in dialog.rounds[:-1])
    for dialog in dialogs:
        for number, round_ in enumerate(dialog.rounds, 1):
            wanted = number == len(dialog.rounds) or not only_last_round
            if wanted and len(round_.options or []) != OPTION_COUNT:
                raise InputError(
                    f"{path}: round {number} of image_id {dialog.picture} has no answer_options to rank; "
                    "give a val or test file"
                )


def _ranked_round(value: Any) -> RankedRound:
    raw = _RawRanks.model_validate(value)
    if sorted(raw.ranks) != list(range(1, OPTION_COUNT + 1)):
        raise RecordError(f"ranks must hold each number from 1 to {OPTION_COUNT} once")
    return RankedRound(picture_key(raw.image_id), raw.round_id, raw.ranks)
