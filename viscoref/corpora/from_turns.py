"""A user's turns in the data sets' forms, which the models read."""

from collections.abc import Sequence
from dataclasses import replace

from viscoref.corpora.records import CorefDialog, Dialog, Round
from viscoref.corpora.visdial import normalise
from viscoref.dialogs.turns import Turn
from viscoref.english.analysis import Span
from viscoref.english.tokens import plain_apostrophes, tokenise


def ranker_dialog(turns: Sequence[Turn], picture: str = "") -> Dialog:
    """Pair the turns into rounds. A missing answer becomes a blank one, and several answers are joined."""
    caption, rounds = "", list[Round]()
    for turn in turns:
        if turn.role == "question":
            rounds.append(Round(normalise(turn.text, question=True), ""))
        elif rounds:
            rounds[-1] = replace(rounds[-1], answer=normalise(f"{rounds[-1].answer} {turn.text}"))
        else:
            caption = normalise(f"{caption} {turn.text}")
    if turns[-1].role == "question":
        rounds[-1] = replace(rounds[-1], answer=None)
    return Dialog(picture, caption, rounds)


def resolver_dialog(turns: Sequence[Turn], picture: str = "") -> CorefDialog:
    sentences = [[word for word, _ in resolver_words(turn)] for turn in turns]
    speakers: list[str] = [turn.role for turn in turns]
    return CorefDialog(picture, "vispro", picture, sentences, speakers, None, None, None, None)


def resolver_words(turn: Turn) -> list[tuple[str, Span]]:
    """Each word with its place in the turn's text.

    VisPro, which the resolver learns from, ends every question in "?" and every other turn in ".", even
    after a "!". So these do too, however they were typed.
    """
    is_question, text = turn.role == "question", turn.text.rstrip()
    while is_question and text.endswith("?"):
        text = text.rstrip("?").rstrip()
    text = text.rstrip(".")
    words = [(plain_apostrophes(text[start:end]), (start, end)) for start, end in tokenise(text)]
    # The closing mark may not have been typed, so it is given the place of the last word.
    return [*words, ("?" if is_question else ".", words[-1][1])] if words else []
