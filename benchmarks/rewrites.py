"""How many hard cases `resolve` rewrites rightly, leaves as they were, or breaks.

Each line of the file has `kind`, `caption`, `turns`, and in `right` the outputs that count, caption first.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from viscoref import Dialog, Resolver, ViscorefError


def measure(cases: list[dict[str, Any]], resolver: Resolver) -> dict[str, Any]:
    by_kind: dict[str, Counter[str]] = defaultdict(Counter)
    dialogs = [Dialog(case["turns"], caption=case["caption"]) for case in cases]
    for case, found in zip(cases, resolver.resolve_all(dialogs), strict=True):
        verdict = "right"
        if found.rewritten not in case["right"]:
            verdict = "left" if found.rewritten == [case["caption"], *case["turns"]] else "broken"
            print(f"{verdict}: {' | '.join(found.rewritten)}", file=sys.stderr)
        by_kind[case["kind"]][verdict] += 1
    total = sum(by_kind.values(), Counter[str]())
    shares = {verdict: 100 * total[verdict] / len(cases) for verdict in ("right", "left", "broken")}
    return {"cases": len(cases), **shares, "by_kind": by_kind}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds rewrites.jsonl")
    parser.add_argument("--model", help="a folder, an MLflow URI or a hub id; by default the workspace's")
    arguments = parser.parse_args()
    try:
        lines = (arguments.data / "rewrites.jsonl").read_bytes().splitlines()
        print(json.dumps(measure(list(map(json.loads, lines)), Resolver(arguments.model))))
    except (OSError, ViscorefError) as error:
        sys.exit(f"error: {error}")
