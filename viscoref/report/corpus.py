"""What was read, selected and trained on, from the stages' manifests."""

from dataclasses import dataclass
from typing import Any

from viscoref.core.files import read_json
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.core.settings import SelectSettings

Bar = tuple[str, int, bool]  # its name, its count, and whether it is stressed

_TAIL = 12
_REASONS = {
    "in_evaluation": "also in val or test",
    "repeated": "repeated",
    "unanswered": "no answers",
    "same_as_holdout": "same picture or text as a held-out dialog",
    "over_the_cap": "over options.max_train_dialogs",
}


@dataclass(frozen=True)
class Use:
    """The dialogs of one model."""

    model: str
    variant: str
    trained: int
    trained_without_picture: int
    validated: int
    scored: int
    scored_without_picture: int
    left_out: dict[str, int]  # by reason


@dataclass(frozen=True)
class Corpus:
    statistics: dict[str, Any]
    selection: SelectSettings
    files: dict[str, dict[str, int]]  # how many records of each were read, kept and rejected
    pictures: dict[str, int]  # the same
    passed_over: int
    uses: list[Use]

    @property
    def by_pronoun(self) -> list[Bar]:
        counts = sorted(self.statistics["by_pronoun"].items(), key=lambda pair: -pair[1])
        return [(word, count, True) for word, count in counts]

    @property
    def by_pronoun_count(self) -> list[Bar]:
        """The long tail shares the last bar."""
        counts, least, most = (
            self.statistics["dialogs_by_pronouns"],
            self.selection.min_pronouns,
            self.selection.max_pronouns,
        )
        bars = [(str(number), count, least <= number <= most) for number, count in enumerate(counts)]
        if len(bars) <= _TAIL + 1:
            return bars
        return [*bars[:_TAIL], (f"{_TAIL}+", sum(counts[_TAIL:]), any(bar[2] for bar in bars[_TAIL:]))]


def corpus(workspace: Workspace) -> Corpus:
    settings = workspace.settings
    return Corpus(
        statistics=read_json(workspace.output("select") / "statistics.json"),
        selection=settings.select,
        files=_summary(workspace, "ingest"),
        pictures=_summary(workspace, "detect"),
        passed_over=_summary(workspace, "acquire")["passed_over"],
        uses=[_resolver_use(workspace, variant) for variant in settings.run.coref]
        + [_ranker_use(workspace, variant) for variant in settings.run.dialog],
    )


def _resolver_use(workspace: Workspace, variant: str) -> Use:
    trained = _summary(workspace, f"train_coref/{variant}")
    scored = read_manifest(workspace.evaluation("coref", variant)).summary
    return Use(
        model="Resolver",
        variant=variant,
        trained=trained["vispro"] + trained["vd_ref"] + trained.get("chats", 0),
        trained_without_picture=trained["without_picture"] + trained.get("chats", 0),
        validated=trained["val"],
        scored=scored["dialogs"],
        scored_without_picture=scored["without_picture"],
        left_out=_by_reason(trained["left_out"]),
    )


def _ranker_use(workspace: Workspace, variant: str) -> Use:
    splits, trained = _summary(workspace, "options"), _summary(workspace, f"train_dialog/{variant}")
    scored = read_manifest(workspace.evaluation("dialog", variant)).summary
    return Use(
        model="Ranker",
        variant=variant,
        trained=trained["train"],
        trained_without_picture=trained["without_picture"],
        validated=splits["holdout"],
        scored=scored["dialogs"],
        scored_without_picture=scored["without_picture"],
        left_out=_by_reason(splits["left_out"]),
    )


def _by_reason(counts: dict[str, int]) -> dict[str, int]:
    return {_REASONS[reason]: count for reason, count in counts.items()}


def _summary(workspace: Workspace, output: str) -> dict[str, Any]:
    return read_manifest(workspace.output(output)).summary
