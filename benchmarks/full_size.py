"""Write made-up dialogs in VisDial v1.0's format and at its size, for benchmarks. They have no pictures.

python benchmarks/full_size.py FOLDER [--share 0.1]
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from viscoref.core.files import whole_file
from viscoref.corpora.records import OPTION_COUNT
from viscoref.english.lexicon import read_lexicon


@dataclass(frozen=True)
class Size:
    dialogs: int
    questions: int
    answers: int


# Train's string tables are the official file's sizes. The other two are estimates.
SIZES = {
    "train": Size(123_287, 376_082, 337_527),
    "val": Size(2_064, 45_000, 35_000),
    "test": Size(8_000, 45_000, 35_000),
}
ROUNDS, POPULAR = 10, 30
# With more pronouns than VisDial has, so select keeps three dialogs in four, and not one in two.
_QUESTIONS = (
    "is it a {a} {n}",
    "does he have a {n} or {m}",
    "are they {a} like the {n}",
    "what color is the {n} by the {m}",
    "can you see any {a} {n}",
    "how many {n} are near the {m}",
    "is there a {n} in the {a} {m}",
    "is the {n} {a}",
)
_ANSWERS = (
    "yes, it is a {a} {n}",
    "no, just a {n} and a {m}",
    "i can't tell, maybe a {a} {n}",
    "the {n} is {a}",
    "{a} and {b}",
    "there is a {a} {n} behind the {m}",
    "looks like a {n} with {m}",
    "not that i can see, only {a} {n}",
    "a {a} {n}",
    "some {n} on the {m}",
)
_CAPTIONS = ("a {a} {n} sitting next to a {b} {m} in the street", "two {a} {n} with a {m} on a {b} table")


def write_full_size(folder: Path, share: float = 1.0, seed: int = 0) -> dict[str, int]:
    """Gives each split's number of dialogs."""
    counts, first_id = {}, 1
    for number, (split, full) in enumerate(SIZES.items()):
        strings = (max(round(share * count), 4 * OPTION_COUNT) for count in (full.questions, full.answers))
        size, random = Size(max(round(share * full.dialogs), 1), *strings), Random(f"{seed} {split}")
        dialogs = _dialogs(split, size, first_id, random, np.random.default_rng([seed, number]))
        with whole_file(folder / f"visdial_1.0_{split}.json") as draft, draft.open("w") as file:
            # The tables come last, which is the slower order for a reader that streams.
            file.write(f'{{"version": "1.0", "split": "{split}", "data": {{"dialogs": [')
            for place, dialog in enumerate(dialogs):
                file.write(", " * bool(place) + json.dumps(dialog))
            file.write(f'], "questions": {json.dumps(_distinct(_QUESTIONS, size.questions, random))}')
            file.write(f', "answers": {json.dumps(_distinct(_ANSWERS, size.answers, random))}}}}}')
        counts[split], first_id = size.dialogs, first_id + size.dialogs
    return counts


def _dialogs(
    split: str, size: Size, first_id: int, random: Random, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    captions, rare = _distinct(_CAPTIONS, size.dialogs, random), size.answers - POPULAR
    # Each question is asked at least once, if there are enough rounds.
    questions = rng.permutation(size.dialogs * ROUNDS).reshape(-1, ROUNDS) % size.questions
    popular, others = np.tile(np.arange(POPULAR), (ROUNDS, 1)), OPTION_COUNT - POPULAR
    for number, caption in enumerate(captions):
        # Steps that add up to less than one lap of the table give distinct answers.
        steps = rng.integers(1, rare // others, (ROUNDS, others)).cumsum(1)
        drawn = POPULAR + (rng.integers(rare, size=(ROUNDS, 1)) + steps) % rare
        options = rng.permuted(np.hstack([popular, drawn]), axis=1).tolist()
        truths = rng.integers(OPTION_COUNT, size=ROUNDS).tolist()
        rounds = [
            {"question": question, "answer": own[truth], "answer_options": own, "gt_index": truth}
            for question, own, truth in zip(questions[number].tolist(), options, truths, strict=True)
        ]
        if split == "test":  # it stops at some round, and only that has options
            *earlier, last = rounds[: random.randint(1, ROUNDS)]
            rounds = [{"question": one["question"], "answer": one["answer"]} for one in earlier]
            rounds.append({"question": last["question"], "answer_options": last["answer_options"]})
        yield {"image_id": first_id + number, "caption": caption, "dialog": rounds}


def _distinct(templates: tuple[str, ...], count: int, random: Random) -> list[str]:
    nouns, adjectives = (
        [word for word, found in read_lexicon().items() if found == tag and _is_plain(word)]
        for tag in ("NN", "JJ")
    )
    texts: dict[str, None] = {}
    while len(texts) < count:
        (n, m), (a, b) = random.choices(nouns, k=2), random.choices(adjectives, k=2)
        texts[random.choice(templates).format(n=n, m=m, a=a, b=b)] = None
    return list(texts)


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha() and word.islower() and 3 <= len(word) <= 7


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the official size")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(json.dumps(write_full_size(arguments.folder, arguments.share, arguments.seed)))
