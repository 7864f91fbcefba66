"""A trained model's card: what it is, what it learnt from, how it scored, and where it fails."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from viscoref.core.files import read_json
from viscoref.core.manifest import MANIFEST_FILE, read_manifest
from viscoref.core.model_info import INFO_FILE
from viscoref.core.progress import counted
from viscoref.core.version import __version__
from viscoref.pipelines.tracking.sharing import without_paths

PACKAGED_CARD_FILE = "MODEL_CARD.md"

_PURPOSES = {
    "coref": "Finds what each third-person pronoun of a conversation refers to.",
    "dialog": "Ranks answers to the last question of a dialog about a picture.",
}
_SCORED_ON = {"coref": "the workspace's test files", "dialog": "the workspace's VisDial val file"}
_SYNTHETIC = (
    "**Trained and scored on the synthetic demo corpus.** It knows that corpus's templates and little else, "
    "and its scores say nothing about real dialogs."
)
_LIMITS = {
    "coref": [
        "It resolves third-person pronouns and demonstratives to earlier phrases, or to COCO's classes.",
        "It tells two things of one class apart only by their place, their size and simple attributes.",
        "Its confidence is calibrated on its validation dialogs, and may be too high on other kinds of text.",
    ],
    "dialog": [
        "It chooses among answers, and writes none. Its probabilities hold only among those ranked together.",
        "It holds training questions and answers from VisDial word for word, and none of its owner's own.",
    ],
}
_COMMON_LIMITS = [
    "It reads English, and its detector knows only COCO's 80 classes.",
    "It repeats what its training dialogs assume about people, such as gender and age from looks.",
    "The vision models' weights are not included; they are fetched when the first picture comes.",
]


def model_card(folder: Path, evaluation: Path | None) -> str:
    """`folder` and `evaluation` are the outputs of the training and evaluation stages."""
    info = without_paths(read_json(folder / INFO_FILE))
    task, settings = info["task"], info["settings"]
    finds_boxes = settings.get("visual_weight") or settings.get("pointer_share")
    uses_pictures = finds_boxes if task == "coref" else info["feature_width"]
    facts = {
        "system": settings.get("system"),
        "encoder": settings.get("encoder"),
        "layers": settings.get("layers") or "all",
        "steps": settings.get("steps"),
        "started from": settings.get("start_from"),
        "detector": info["detect"]["model"] if uses_pictures else "none: it was trained on text alone",
        "picture encoder": info["detect"].get("picture_encoder") if uses_pictures else None,
        "box finder": settings.get("box_finder") if uses_pictures else None,
        "viscoref": __version__,
    }
    if settings.get("system") == "vision_language":
        facts = {"pretrained model, not trained further": settings["encoder"], "viscoref": __version__}
    has_counts = (folder / MANIFEST_FILE).exists()
    sections = [
        f"# viscoref {task} model",
        _PURPOSES[task],
        *[_SYNTHETIC] * info["synthetic"],
        _table("Setting", facts),
        "## Data",
        _table("Dialogs", read_manifest(folder).summary) if has_counts else "No counts came with this model.",
        "## Scores",
        _scores(task, evaluation) if evaluation else "No scores came with this model.",
        "## Limits",
        "\n".join(f"- {limit}" for limit in (*_LIMITS[task], *_COMMON_LIMITS)),
    ]
    return "\n\n".join(sections) + "\n"


def _scores(task: str, evaluation: Path) -> str:
    summary = read_manifest(evaluation).summary
    scored = counted(summary["dialogs"] + summary.get("rewrites", 0), "dialog")
    new = " that it had not trained on" * ("trained_on" in summary)
    return (
        f"On the {scored} of {_SCORED_ON[task]}{new}. Intervals are 95%, by bootstrap over dialogs.\n\n"
        + _table("Score", read_json(evaluation / "scores.json"))
    )


def _table(heading: str, values: Mapping[str, Any]) -> str:
    return "\n".join([f"| {heading} | |", "|---|---|", *_rows("", values)])


def _rows(prefix: str, values: Mapping[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        name = f"{prefix}{key.replace('_', ' ')}"
        if isinstance(value, Mapping):
            yield from _rows(f"{name}: ", value)
        elif value is not None:
            yield f"| {name} | {f'{value:.1f}' if isinstance(value, float) else value} |"
