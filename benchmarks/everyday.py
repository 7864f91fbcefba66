"""A resolver's scores on everyday English, through `Resolver` with its default settings.

Each option names one file. Nothing here trains or chooses anything.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from viscoref import Dialog, Pronoun, Resolution, Resolver
from viscoref.corpora.gap import gap_rows
from viscoref.corpora.labelled_texts import Place, short_forms


def gap(resolver: Resolver, path: Path) -> dict[str, float]:
    """GAP's F1. A name is chosen if an antecedent overlaps it or, failing that for both, repeats it."""
    rows, counts = gap_rows(path), Counter[tuple[bool, bool]]()
    results = resolver.resolve_all([Dialog([f"User: {row['Text']}"]) for row in rows])
    for row, result in zip(rows, results, strict=True):
        found = _pronoun_at(result, Place(0, int(row["Pronoun-offset"]), 0))
        phrases = found.antecedents if found else []
        places = {
            name: Place(0, start := int(row[f"{name}-offset"]), start + len(row[name])) for name in "AB"
        }
        chosen = [
            name
            for name in "AB"
            if any(places[name].overlaps(Place(0, one.start, one.end)) for one in phrases)
        ]
        forms = {form for one in phrases for form in short_forms(one.text)}
        chosen = chosen or [
            name
            for name in "AB"
            if row[name] in forms or {one.text for one in phrases} & {*short_forms(row[name])}
        ]
        counts.update((name in chosen, row[f"{name}-coref"].upper() == "TRUE") for name in "AB")
    right, errors = counts[True, True], counts[True, False] + counts[False, True]
    return {"passages": len(rows), "f1": 200 * right / (2 * right + errors)}


def hard_rewrites(resolver: Resolver, cases: list[dict[str, Any]]) -> dict[str, float]:
    """Each case has `caption`, `turns`, and in `right` the outputs that count, caption first."""
    counts, dialogs = Counter[str](), [Dialog(case["turns"], caption=case["caption"]) for case in cases]
    for case, found in zip(cases, resolver.resolve_all(dialogs), strict=True):
        is_left = all(one.unchanged for one in found.pronouns)
        counts["right" if found.rewritten in case["right"] else "left" if is_left else "broken"] += 1
    return _shares(counts, "right", "broken", "left")


def unchanged(resolver: Resolver, path: Path) -> dict[str, float]:
    results = (one.result for one in resolver.resolve_log(path))
    kept = Counter(
        "unchanged" if one and all(p.unchanged for p in one.pronouns) else "changed" for one in results
    )
    return _shares(kept, "unchanged")


def _pronoun_at(result: Resolution, place: Place) -> Pronoun | None:
    return next((one for one in result.pronouns if (one.turn, one.start) == place[:2]), None)


def _shares(counts: Counter[str], *names: str) -> dict[str, float]:
    return {"cases": counts.total()} | {name: 100 * counts[name] / counts.total() for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="ready")
    parser.add_argument("--gap", type=Path, help="one of GAP's files")
    parser.add_argument("--rewrites", type=Path, nargs="+", help="hard cases, with the outputs that count")
    parser.add_argument("--unchanged", type=Path, help="a log that must come back as it is")
    arguments = parser.parse_args()
    resolver, figures = Resolver(arguments.model), {}
    if arguments.gap:
        figures["gap"] = gap(resolver, arguments.gap)
    if arguments.rewrites:
        lines = [line for path in arguments.rewrites for line in path.read_bytes().splitlines()]
        figures["rewrites"] = hard_rewrites(resolver, list(map(json.loads, lines)))
    if arguments.unchanged:
        figures["unchanged"] = unchanged(resolver, arguments.unchanged)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
