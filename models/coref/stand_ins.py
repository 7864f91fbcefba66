"""A turn's words as the resolver reads them, in `resolve` and in training on users' chats."""

from viscoref.corpora.from_turns import resolver_words
from viscoref.dialogs.turns import Turn
from viscoref.english.analysis import Span
from viscoref.english.names import find_names
from viscoref.english.other_pronouns import other_pronouns

# A word as the resolver reads it, and the slice of the turn that it stands for.
Word = tuple[str, Span]


def words_with_stand_ins(turn: Turn) -> list[Word]:
    """A name gets "the" before it, with an empty slice, so that it looks like the phrases of VisPro."""
    written = resolver_words(turn)
    pronouns = {place[0]: (place, words) for place, words in other_pronouns(turn.text)}
    name_ends = dict(find_names(turn.text))
    read: list[Word] = []
    pronoun, name = (0, 0), (0, 0)
    for word, (start, end) in written[:-1]:
        if start in pronouns:
            pronoun, stand_ins = pronouns[start]
            read += [(one, pronoun) for one in stand_ins]
        elif start in name_ends:
            name = (start, name_ends[start])
            read += [("the", (start, start)), (word, name)]
        elif start >= pronoun[1]:
            read.append((word, name if start < name[1] else (start, end)))
    return read + written[-1:]
