"""A resolver's own labels for unlabelled dialogs, in VisPro's form, for another one to learn from."""

from collections.abc import Sequence
from dataclasses import replace

from viscoref.corpora.records import CorefDialog, Pronoun
from viscoref.models.coref.batches import batches_by_length
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.referents import referents_in

_MIN_CONFIDENCE = 0.5  # a pronoun below it stays unlabelled


def model_labelled(teacher: ResolverNetwork, dialogs: Sequence[CorefDialog]) -> list[CorefDialog]:
    """Return the dialogs with the teacher's labels.

    The teacher reads the caption, so it can label links that the pool protocol hides from the student.
    """
    inputs = [build_input(dialog, "caption", [], 0) for dialog in dialogs]
    labelled = list(dialogs)
    for rows in batches_by_length({row: len(one.words) for row, one in enumerate(inputs)}):
        for row, decoded in zip(rows, teacher.decode([inputs[row] for row in rows]), strict=True):
            words, caption_end = inputs[row].pronouns, len(dialogs[row].sentences[0])
            phrases = [
                (first, last) for first, last in decoded.mentions if first < last or first not in words
            ]
            pronouns = [
                Pronoun(
                    found.word,
                    found.type,
                    candidates=[phrase for phrase in phrases if phrase[1] < found.word],
                    antecedents=sorted(found.antecedents),
                    not_discussed=bool(found.antecedents) and max(found.antecedents)[0] < caption_end,
                )
                for found in referents_in(decoded, words, [])
                if found.word >= caption_end and found.confidence >= _MIN_CONFIDENCE
            ]
            in_caption = [phrase for phrase in phrases if phrase[1] < caption_end]
            labelled[row] = replace(dialogs[row], caption_phrases=in_caption, pronouns=pronouns)
    return labelled
