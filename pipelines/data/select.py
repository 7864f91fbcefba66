"""Choosing the dialogs that are worth labelling, and counting what is in them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from viscoref.core.paths import SPLITS
from viscoref.core.settings import SelectSettings
from viscoref.corpora.records import string_id
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import DIALOGS, without_options
from viscoref.english.pronouns import PRONOUNS
from viscoref.pipelines.runtime.addresses import Address


@dataclass
class Select:
    settings: SelectSettings
    analyses: Address

    @cached_property
    def _strings(self) -> StoredStrings:
        return StoredStrings(self.analyses.local, ["id", "phrases"])

    def __call__(self, shard: Address, output: Path) -> Counter[str]:
        split, selected = shard.path.parent.name, []
        counts: Counter[str] = Counter()
        for dialog in without_options(shard.local):
            pronouns = dialog.pronouns
            counts.update([f"{split}/dialogs", f"with/{len(pronouns)}"])
            if self.settings.min_pronouns <= len(pronouns) <= self.settings.max_pronouns:
                selected.append(dialog)
                counts.update({f"{split}/selected": 1, f"{split}/pronouns": len(pronouns)})
                counts.update(f"pronoun/{word}" for word in pronouns)
        if selected:
            DIALOGS.write(output / "dialogs" / split / shard.path.name, selected)
            ids = [string_id(text) for dialog in selected for text in (dialog.caption, *dialog.turns)]
            counts["phrases"] = self._strings.count_phrases(ids)
        return counts


def statistics(counts: Counter[str]) -> dict[str, Any]:
    """The statistics of Yu et al., section 2.1.

    `dialogs` and `dialogs_by_pronouns` count all dialogs, and the rest only the selected ones.
    """
    names = ("dialogs", "selected", "pronouns")
    splits = {split: {name: counts[f"{split}/{name}"] for name in names} for split in SPLITS}
    totals = {name: sum(split[name] for split in splits.values()) for name in names}
    most = max((int(name.removeprefix("with/")) for name in counts if name.startswith("with/")), default=0)
    return {
        **totals,
        "pronouns_per_dialog": totals["pronouns"] / max(totals["selected"], 1),
        "phrases_per_dialog": counts["phrases"] / max(totals["selected"], 1),
        "splits": splits,
        "by_pronoun": {word: counts[f"pronoun/{word}"] for word in PRONOUNS},
        "dialogs_by_pronouns": [counts[f"with/{number}"] for number in range(most + 1)],
    }
