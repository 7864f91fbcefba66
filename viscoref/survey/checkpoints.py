"""Checkpoint questions: one round of a real dialog is replaced by small talk with an obvious answer.

The question then has a picture and as many phrases as any other, and its answer depends on neither. The
answer is always one phrase, since a worker who always picks the same type would pass any other kind.
"""

import random

from viscoref.english.analysis import Span
from viscoref.survey.dialogs import SurveyDialog

_OPENERS = (
    "what did you do yesterday ?",
    "how was last weekend for you ?",
    "by the way , what is new with you ?",
    "why were you so slow to reply ?",
    "what have you been up to ?",
)
_FILLERS = {
    "WOMAN": ("my sister", "my aunt", "my grandmother", "my niece", "my mother", "my daughter"),
    "MAN": ("my brother", "my uncle", "my grandfather", "my nephew", "my father", "my son"),
    "THING": ("a teapot", "a ladder", "a violin", "a lantern", "a typewriter", "a compass", "a kettle"),
    "THINGS": ("some mittens", "some slippers", "some sandals", "some earrings", "some curtains"),
    "PLACE": ("the market", "the mall", "the fair", "the auction"),
}
# The text, its pronoun, and the slot that the pronoun refers to, which may be first, last or between.
_ASIDES = (
    ("WOMAN bought THINGS at PLACE and she paid too much .", "she", "WOMAN"),
    ("MAN bought THINGS at PLACE but they were too small .", "they", "THINGS"),
    ("MAN found THING at PLACE and he was very pleased .", "he", "MAN"),
    ("WOMAN gave THING to MAN but it was broken .", "it", "THING"),
    ("MAN lent THING to WOMAN and she was very grateful .", "she", "WOMAN"),
    ("WOMAN phoned MAN from PLACE but he did not answer .", "he", "MAN"),
    ("i sold THING to WOMAN because it was too big .", "it", "THING"),
    ("i ordered THINGS for MAN but they never arrived .", "they", "THINGS"),
)


def checkpoint(host: SurveyDialog, key: str, rng: random.Random) -> tuple[SurveyDialog, int, Span]:
    """Return `host` with one round replaced, the index of its pronoun, and the only right phrase."""
    template, pronoun, right = rng.choice(_ASIDES)
    turn = rng.randrange(1, len(host.sentences), 2)
    before, after = host.sentences[:turn], host.sentences[turn + 2 :]
    opener, start = rng.choice(_OPENERS).split(), sum(map(len, before))
    offset, used = start + len(opener), {word.lower() for word in host.words}

    reply: list[str] = []
    slots: dict[str, Span] = {}
    for word in template.split():
        if word in _FILLERS:
            # A noun that the host has too could be taken for a second mention.
            unused = [filler for filler in _FILLERS[word] if filler.split()[-1] not in used]
            filler = rng.choice(unused or _FILLERS[word]).split()
            slots[word] = (offset + len(reply), offset + len(reply) + len(filler) - 1)
            reply += filler
        else:
            reply.append(word)

    resumes = len(host.words) - sum(map(len, after))
    shift = offset + len(reply) - resumes
    later = [(first + shift, last + shift) for first, last in host.phrases if first >= resumes]
    phrases = [*host.candidates(start), *slots.values(), *later]
    dialog = SurveyDialog(key, host.picture, [*before, opener, reply, *after], phrases)
    return dialog, offset + reply.index(pronoun), slots[right]
