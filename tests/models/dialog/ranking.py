"""A small dialog for the ranker's tests."""

import numpy as np
import pytest

from tests.models.tiny import POSITIONS
from viscoref.corpora.coco import CLASS_SLOTS
from viscoref.corpora.records import Dialog, Round, string_id
from viscoref.models.dialog.packing import Picture

# Enough subwords that a round's options fill several rows of attention.
ANSWERS = ["yes", "no", "it is wet", "his tail", *(f"the dog is {number}" for number in range(36))]
QUESTIONS = ["is it his dog", "what is he with", "is it sunny", "is the man wet"]
CAPTION, ENDLESS = "the man with a dog", " ".join(["the dog"] * POSITIONS)
TEXTS = {string_id(text): text for text in ("", CAPTION, ENDLESS, *QUESTIONS, *ANSWERS)}
OPTIONS = list(map(string_id, ANSWERS))
ROUNDS = [Round(question, ANSWERS[number], OPTIONS, number) for number, question in enumerate(QUESTIONS)]
DIALOG = Dialog("7", CAPTION, ROUNDS[:3])


def random_picture(seed):
    rng = np.random.default_rng(seed)
    return Picture(
        rng.normal(size=(5, 8)).astype(np.float16),
        np.sort(rng.random((5, 4), np.float32)),
        rng.dirichlet(np.ones(CLASS_SLOTS), 5).astype(np.float16),
    )


PICTURE = random_picture(0)
with_and_without_picture = pytest.mark.parametrize("picture", [PICTURE, None], ids=["picture", "text"])


def every_round(dialog):
    return dict.fromkeys(range(len(dialog.rounds)), OPTIONS)


def close_to(scores):
    return pytest.approx(scores, abs=1e-5)


def batch_of(model, cache, *examples):
    model.start_training([], dict)
    return model.training_batch(examples, cache)
