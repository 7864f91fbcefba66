"""Made-up inputs with the sizes of VisDial's and VisPro's, for benchmarks that need no data."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

from viscoref.corpora.coco import CLASS_NAMES, CLASS_SLOTS
from viscoref.corpora.records import (
    OPTION_COUNT,
    CorefDialog,
    Dialog,
    Pronoun,
    PronounType,
    Round,
    string_id,
)
from viscoref.english.analysis import Analysis
from viscoref.models.vision.regions import REGION_COUNT, Regions

ROUNDS = 10
# Each is one subword of the benchmark's tokenizer.
WORDS = [f"w{number}" for number in range(500)]
_POPULAR, _RARE, _QUESTIONS = 30, 3000, 1000
# COCO's commonest sizes, and some others.
_PICTURE_SIZES = [(640, 480)] * 3 + [(640, 427)] * 2 + [(480, 640), (500, 375), (427, 640), (612, 612)]


class EveryWordANoun:
    def analyse(self, texts: Sequence[str]) -> list[Analysis]:
        tokens = [[word.span() for word in re.finditer(r"\S+", text)] for text in texts]
        return [Analysis(spans, ["NN"] * len(spans), []) for spans in tokens]


class RankingCorpus:
    """As in VisDial's val file, a round's options have about 470 subwords, and the popular ones are short."""

    def __init__(self, dialogs: int) -> None:
        rng = np.random.default_rng(0)
        popular, rare = _texts(rng, _POPULAR, 1, 1.7), _texts(rng, _RARE, 1, 6.0)
        questions, captions = _texts(rng, _QUESTIONS, 2, 5.5), _texts(rng, dialogs, 8, 11.5)
        answers = [*popular, *rare]
        ids = np.array([string_id(text) for text in answers])
        self.texts = {string_id(text): text for text in (*answers, *questions, *captions)}
        self.answer_counts = {int(ids[place]): 200_000 // (1 + place) for place in range(_POPULAR)}

        def one_round() -> Round:
            places = [*range(_POPULAR), *(_POPULAR + rng.choice(_RARE, OPTION_COUNT - _POPULAR, False))]
            truth = int(rng.integers(_POPULAR if rng.random() < 0.5 else OPTION_COUNT))
            return Round(
                questions[rng.integers(_QUESTIONS)], answers[places[truth]], ids[places].tolist(), truth
            )

        self.dialogs = [
            Dialog(str(number), caption, [one_round() for _ in range(ROUNDS)])
            for number, caption in enumerate(captions)
        ]


def coref_dialogs(count: int) -> list[CorefDialog]:
    """Every question begins with a phrase, and every other one ends in a pronoun for an earlier phrase."""
    rng, dialogs = np.random.default_rng(0), []
    for number, caption in enumerate(_texts(rng, count, 8, 11.5)):
        sentences, phrases, pronouns = [caption.split()], [(0, 1), (3, 4), (6, 7)], []
        turns = zip(_texts(rng, ROUNDS, 3, 6.5), _texts(rng, ROUNDS, 2, 4.0), strict=True)
        for turn, (question, answer) in enumerate(turns):
            first, words = sum(map(len, sentences)), question.split()
            phrases.append((first, first + 1))
            if turn % 2:
                words[-1], meant = "it", phrases[rng.integers(len(phrases))]
                pronouns.append(
                    Pronoun(first + len(words) - 1, PronounType.LISTED, phrases[:], [meant], False)
                )
            sentences += [words, answer.split()]
        speakers, objects = ["caption", *"ab" * ROUNDS], rng.choice(list(CLASS_NAMES), 3, False).tolist()
        key = str(number)
        dialogs.append(
            CorefDialog(key, "vispro", key, sentences, speakers, phrases[:3], objects, pronouns, None)
        )
    return dialogs


def random_regions(rng: np.random.Generator, width: int) -> Regions:
    # Like a ResNet's features, many of these are zero.
    features = rng.standard_normal((REGION_COUNT, width), np.float32).clip(min=0).astype(np.float16)
    return Regions(
        labels=[1],
        boxes=np.sort(rng.random((REGION_COUNT, 4), np.float32)),
        scores=np.ones(REGION_COUNT, np.float32),
        classes=np.ones(REGION_COUNT, np.int16),
        class_probabilities=rng.dirichlet(np.ones(CLASS_SLOTS), REGION_COUNT).astype(np.float16),
        features=features,
        picture_vector=features.mean(0),
    )


def random_pictures(count: int) -> list[Image.Image]:
    rng = np.random.default_rng(0)
    return [
        Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8)).resize(_PICTURE_SIZES[place])
        for place in rng.integers(len(_PICTURE_SIZES), size=count)
    ]


def _texts(rng: np.random.Generator, count: int, least: int, mean: float) -> list[str]:
    """Lengths have a long tail, as in real dialogs."""
    lengths = least + rng.negative_binomial(2, 2 / (2 + mean - least), count)
    return [" ".join(WORDS[place] for place in rng.integers(len(WORDS), size=length)) for length in lengths]
