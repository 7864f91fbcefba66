"""Dividing dialogs into surveys of nine consecutive pronouns and a checkpoint (section 2.2)."""

import random
from collections.abc import Sequence

from viscoref.core.files import seed_from, value_digest
from viscoref.survey.checkpoints import checkpoint
from viscoref.survey.dialogs import SurveyDialog
from viscoref.survey.keys import Key, Question

PRONOUNS_IN_SURVEY = 9


def design_surveys(dialogs: Sequence[SurveyDialog], batch: int, pictured: set[str]) -> Key:
    key = Key(dialogs={dialog.key: dialog for dialog in dialogs})
    pronouns = [Question(dialog.key, word) for dialog in dialogs for word in dialog.pronouns]
    for number, start in enumerate(range(0, len(pronouns), PRONOUNS_IN_SURVEY), 1):
        questions = pronouns[start : start + PRONOUNS_IN_SURVEY]
        name, asked = f"s{batch:03d}-{number:04d}", [question.dialog for question in questions]
        rng = random.Random(seed_from(name, asked))

        host = _host(dialogs, asked, key.dialogs[asked[0]].picture in pictured, pictured, rng)
        dialog, word, expected = checkpoint(host, f"checkpoint:{name}", rng)
        key.dialogs[dialog.key] = dialog
        between_dialogs = [0, *(i for i in range(1, len(asked)) if asked[i - 1] != asked[i]), len(asked)]
        questions.insert(rng.choice(between_dialogs), Question(dialog.key, word, expected))

        # The digest tells apart two folders' surveys. It covers only what the page shows anyway.
        shown = [(key.dialogs[one.dialog], one.word) for one in questions]
        digest = value_digest([(one.sentences, one.phrases, word) for one, word in shown])
        key.surveys[f"{name}-{digest[:8]}"] = questions
    return key


def _host(
    dialogs: Sequence[SurveyDialog],
    asked: list[str],
    with_picture: bool,
    pictured: set[str],
    rng: random.Random,
) -> SurveyDialog:
    """Choose the dialog that carries the checkpoint question.

    If possible it comes from another survey, and has a picture exactly when `with_picture` is true.
    """
    sample = rng.sample(dialogs, min(len(dialogs), 200))
    return min(sample, key=lambda one: (one.key in asked, (one.picture in pictured) != with_picture))
