"""How the time and memory of `viscoref resolve LOG --out F` grow with the log, on generated chats.

Run it in a workspace, or name the model. The times include starting the command and loading the model.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

GROWTH = 10
PEOPLE = (("woman", "she", "her"), ("man", "he", "his"), ("chef", "he", "his"), ("girl", "she", "her"))
THINGS = ("kettle", "bicycle", "laptop", "umbrella", "suitcase", "guitar", "lamp")
COLOURS = ("red", "green", "black", "white", "blue")


def chat(number: int) -> dict[str, Any]:
    draw = random.Random(number)
    (person, subject, owner), thing = draw.choice(PEOPLE), draw.choice(THINGS)
    texts = [
        "Who is in the photo?",
        f"A {person} with a {thing}.",
        "What colour is it?",
        f"It is {draw.choice(COLOURS)}, like {owner} coat.",
        f"How old is {subject}?",
        f"About {draw.randint(10, 80)}.",
    ]
    roles = ("user", "assistant")
    return {
        "id": number,
        "messages": [{"role": roles[turn % 2], "content": text} for turn, text in enumerate(texts)],
    }


def measure(folder: Path, count: int, model: str | None) -> dict[str, float]:
    log, out = folder / f"{count}.jsonl", folder / f"{count}-resolved.jsonl"
    log.write_text("".join(json.dumps(chat(number)) + "\n" for number in range(count)))
    command = [
        sys.executable,
        "-m",
        "viscoref",
        "resolve",
        log,
        "--out",
        out,
        *(["--model", model] if model else []),
    ]
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("run.py"), *command], stdout=subprocess.PIPE
    )
    if done.returncode:
        sys.exit(done.returncode)
    with out.open() as lines:
        resolved = sum("pronouns" in json.loads(line) for line in lines)
    return {"chats": count, "resolved": resolved, **json.loads(done.stdout)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--chats", type=int, default=50_000, help="in the larger log; the smaller has a tenth"
    )
    parser.add_argument("--model", help="a folder or an MLflow URI")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            measure(Path(scratch), arguments.chats // part, arguments.model) for part in (GROWTH, 1)
        )
    print(json.dumps({"small": small, "large": large, "time_ratio": large["seconds"] / small["seconds"]}))
