"""Training targets from the clusters of users' own chats."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from viscoref.corpora.chats import is_phrase, typed_turns, unknown_pronouns
from viscoref.corpora.records import CorefDialog
from viscoref.english.analysis import Span
from viscoref.models.coref.stand_ins import words_with_stand_ins
from viscoref.models.coref.targets import Labels, overlap


def chat_labels(chat: CorefDialog, parsed_phrases: list[Span]) -> Labels:
    """Clusters seldom have a thing that is named once, so the parser's phrases stand in for those.

    Without them, the model would never see a phrase that no pronoun should be linked to.
    """
    pronouns = chat.pronouns or []
    resolved = {(one.word, one.word) for one in pronouns if one.antecedents}
    marked = [span for cluster in chat.clusters or [] for span in cluster if is_phrase(chat, span)]
    others = [
        span
        for span in parsed_phrases
        if is_phrase(chat, span) and not any(overlap(span, other) for other in marked)
    ]
    kept = resolved.union(marked)
    clusters = ([span for span in cluster if span in kept] for cluster in chat.clusters or [])
    # Where only some chains are marked, an unmarked phrase may well be named again.
    named_once = [] if unknown_pronouns(chat) else others
    return Labels(
        phrases=sorted({*marked, *others}),
        types={one.word: one.type for one in pronouns},
        clusters=[*filter(None, clusters), *([span] for span in named_once)],
        phrases_known_until=len(chat.words),
    )


def as_typed(chat: CorefDialog, labels: Labels) -> tuple[CorefDialog, Labels]:
    """The example in the tokens that `resolve` makes of its text, which may differ from the file's."""
    sentences, speakers, length = [list[str]()], ["caption"], 0
    tokens_of: dict[int, list[int]] = defaultdict(list)
    for turn, word_at in typed_turns(chat):
        words = words_with_stand_ins(turn)
        # The last is the closing mark that `resolve` adds.
        for token, (_, (start, _)) in enumerate(words[:-1], length):
            tokens_of[word_at[start]].append(token)
        sentences.append([word for word, _ in words])
        speakers.append(turn.role)
        length += len(words)
    if not length:
        return chat, labels

    def moved(spans: Iterable[Span]) -> list[Span]:
        found = (
            [token for word in range(first, last + 1) for token in tokens_of[word]] for first, last in spans
        )
        return sorted({(tokens[0], tokens[-1]) for tokens in found if tokens})

    return replace(chat, sentences=sentences, speakers=speakers, pronouns=None, clusters=None), Labels(
        phrases=moved(labels.phrases),
        types={tokens_of[word][0]: type_ for word, type_ in labels.types.items()},
        clusters=list(filter(None, map(moved, labels.clusters))),
        phrases_known_until=length,
    )
