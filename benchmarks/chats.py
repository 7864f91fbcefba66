"""How well `resolve` links the pronouns of labelled chats, such as MuDoCo's.

Each chat of the folder's val file is given as text, with "User:" and "Assistant:" before its turns. A pronoun
counts if it is one of the papers' ten and follows a noun phrase of its cluster. It is right if it gets an
antecedent, and each of its antecedents contains a mention of its cluster or lies within one.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from inputs import chats_file

from viscoref import Dialog, Mention, Resolution, Resolver, ViscorefError
from viscoref.corpora.chats import typed_turns
from viscoref.corpora.records import CorefDialog
from viscoref.english.analysis import Span
from viscoref.scores.coref import nested
from viscoref.scores.intervals import ratio_interval, score

LABELS = {"question": "User", "answer": "Assistant"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with a val file of labelled chats")
    parser.add_argument("--model", help="as for `viscoref resolve`")
    arguments = parser.parse_args()

    chats = chats_file(arguments.data, "val")
    dialogs = [Dialog([f"{LABELS[turn.role]}: {turn.text}" for turn, _ in typed_turns(one)]) for one in chats]
    each = list(map(verdicts, chats, Resolver(arguments.model).resolve_all(dialogs)))
    tallies, counts = [(one["right"], one.total()) for one in each], sum(each, Counter())
    figures = {"chats": len(chats), "pronouns": counts.total()}
    figures |= {verdict: counts[verdict] for verdict in ("right", "partly_wrong", "wrong", "unresolved")}
    print(json.dumps(figures | {"accuracy": score(tallies), "accuracy_interval": ratio_interval(tallies)}))


def verdicts(chat: CorefDialog, resolution: Resolution) -> Counter[str]:
    word_at = [words for _, words in typed_turns(chat)]

    def span(mention: Mention) -> Span:
        return word_at[mention.turn][mention.start], word_at[mention.turn][mention.end - 1]

    predicted = {span(pronoun)[0]: list(map(span, pronoun.antecedents)) for pronoun in resolution.pronouns}
    counts: Counter[str] = Counter()
    for pronoun in (one for one in chat.pronouns or [] if one.antecedents):
        found = predicted.get(pronoun.word, [])
        right = sum(any(nested(one, gold) for gold in pronoun.antecedents) for one in found)
        if right:
            counts["right" if right == len(found) else "partly_wrong"] += 1
        else:
            counts["wrong" if found else "unresolved"] += 1
    return counts


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
