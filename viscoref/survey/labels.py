"""Labelled dialogs in VisPro's format, and their splits (section 2.4, step four)."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from viscoref.core.files import seed_from, whole_file
from viscoref.survey.dialogs import Answers, SurveyDialog, clusters_of

Record = dict[str, Any]


def split_of(dialog: SurveyDialog) -> str:
    """Choose the split by a hash of the picture, so that it is stable and no picture is in two splits."""
    return {8: "val", 9: "test"}.get(seed_from("survey split", dialog.picture) % 10, "train")


def vispro_record(dialog: SurveyDialog, labels: Answers, source: Literal["workers", "model"]) -> Record:
    clusters = clusters_of(labels)
    in_dialog = {span for label in labels.values() for span in label.antecedents} - set(
        dialog.caption_phrases
    )
    # As in the released data, a phrase of the cluster that comes after the pronoun counts too.
    undiscussed = {span for cluster in clusters if not cluster & in_dialog for span in cluster}
    return {
        "doc_key": dialog.key,
        "image_file": f"{dialog.picture}.jpg",
        "label_source": source,
        "sentences": dialog.sentences,
        "speakers": [
            [speaker] * len(words) for speaker, words in zip(dialog.speakers, dialog.sentences, strict=True)
        ],
        "clusters": sorted(map(sorted, clusters)),
        "correct_caption_NPs": dialog.caption_phrases,
        "pronoun_info": [
            {
                "current_pronoun": (word, word),
                "candidate_NPs": dialog.candidates(word),
                "reference_type": label.type.value,
                "correct_NPs": sorted(label.antecedents),
                "not_discussed": (word, word) in undiscussed,
            }
            for word, label in sorted(labels.items())
        ],
    }


def write_records(path: Path, records: Iterable[Record]) -> None:
    with whole_file(path) as draft:
        draft.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
