"""Users' own labelled chats, as dialogs for the resolver. Each pronoun's labels follow from the clusters."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import value_digest
from viscoref.core.progress import counted
from viscoref.core.rejects import Rejection
from viscoref.corpora.documents import Document, disjoint_clusters, read_documents
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType
from viscoref.corpora.vispro import MAX_WORDS, Word, check_spans
from viscoref.dialogs.turns import Turn
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS

MAX_DOCUMENT_WORDS = 100_000
# A file that marks every chain has at least these shares of "it" and of the other pronouns in its clusters.
# MuDoCo has 52% and 96%, and GUM more. LitBank, which marks people and places, has 6% of "it".
_SHARE_OF_IT, _SHARE_OF_OTHERS = 0.4, 0.9
# A cluster may have these words, but none of them says what a pronoun stands for.
_NAMING_NOTHING = {
    *PRONOUNS,
    *("hers", "theirs", "himself", "herself", "itself", "themselves", "this", "that", "these", "those"),
    *("i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "ourselves"),
    *("you", "your", "yours", "yourself", "yourselves"),
}


class _Words(BaseModel):
    sentences: list[list[Word]]


def read_chats(path: Path, unnamed: str = "") -> list[CorefDialog | Rejection]:
    """A chat with no key of its own gets its number, after `unnamed`."""
    if not (records := list(read_documents(path, chat_dialog, ("clusters",), unnamed))):
        raise InputError(f"{path} has no documents; fill it or remove it")
    return with_known_pronouns(records)


def with_known_pronouns(records: Sequence[CorefDialog | Rejection]) -> list[CorefDialog | Rejection]:
    """A pronoun in no cluster keeps its label only if the records, which are one file's, mark every chain."""
    counts = Counter(
        (chat.words[one.word].lower() == "it", one.word in marked)
        for chat in records
        if isinstance(chat, CorefDialog)
        for marked in [_marked_words(chat)]
        for one in chat.pronouns or []
    )
    if all(
        counts[is_it, True] >= share * (counts[is_it, True] + counts[is_it, False])
        for is_it, share in ((True, _SHARE_OF_IT), (False, _SHARE_OF_OTHERS))
    ):
        return list(records)
    return [_without_unmarked(one) if isinstance(one, CorefDialog) else one for one in records]


def unknown_pronouns(chat: CorefDialog) -> int:
    return sum(word.lower() in PRONOUNS for word in chat.words) - len(chat.pronouns or [])


def partly_marked(path: Path, unknown: int) -> str:
    pronouns = counted(unknown, "pronoun")
    return f"{path} seems to mark only some chains, so nothing is learnt or scored on the {pronouns} in none"


def _without_unmarked(chat: CorefDialog) -> CorefDialog:
    marked = _marked_words(chat)
    return replace(chat, pronouns=chat.pronouns and [one for one in chat.pronouns if one.word in marked])


def _marked_words(chat: CorefDialog) -> set[int]:
    return {first for cluster in chat.clusters or [] for first, last in cluster if first == last}


def chat_dialog(document: Document) -> CorefDialog:
    """The dialog's caption is empty, so the offsets are the file's own under either protocol."""
    if not document.length:
        place = "its fourth column of five or more" if document.title else "sentences"
        raise RecordError(f"the chat has no words, which belong in {place}")
    if document.length > MAX_DOCUMENT_WORDS:
        raise RecordError(f"the chat has {document.length:,} tokens, and the limit is {MAX_DOCUMENT_WORDS:,}")
    if document.has_subwords:
        raise RecordError("its tokens are word pieces; give whole words, or the CoNLL file that it came from")
    sentences = _Words.model_validate({"sentences": document.sentences}).sentences
    speakers = document.speakers or [("user", "assistant")[turn % 2] for turn in range(len(sentences))]
    dialog = CorefDialog(
        key=document.key,
        source="chat",
        # Keys such as "1" recur from file to file, so they can't show that two chats are the same.
        picture=f"none:{value_digest(sentences)[:16]}",
        sentences=[[], *sentences],
        speakers=["caption", *(speaker.strip().lower() for speaker in speakers)],
        caption_phrases=[],
        objects=None,
        pronouns=None,
        clusters=None,
    )
    if document.clusters is None:
        return dialog
    check_spans("clusters", [span for cluster in document.clusters for span in cluster], document.length)
    return with_clusters(dialog, document.clusters)


def with_clusters(chat: CorefDialog, clusters: list[list[Span]]) -> CorefDialog:
    """The chat with these clusters, and the labels that they give its pronouns if all chains are marked."""
    clusters = disjoint_clusters(clusters)
    cluster_of = {span: number for number, cluster in enumerate(clusters) for span in cluster}
    phrases = sorted(span for span in cluster_of if is_phrase(chat, span))
    phrases_of: dict[int | None, list[Span]] = defaultdict(list)
    for span in phrases:
        phrases_of[cluster_of[span]].append(span)
    pronouns = []
    for word, text in enumerate(chat.words):
        if text.lower() in PRONOUNS:
            own = cluster_of.get((word, word))
            antecedents = [span for span in phrases_of.get(own, []) if span[1] < word]
            # In a long document, all earlier phrases for every pronoun would take too much memory.
            near = phrases[bisect_left(phrases, (word - MAX_WORDS, 0)) : bisect_left(phrases, (word, 0))]
            candidates = sorted({*antecedents, *(span for span in near if span[1] < word)})
            refers = own is not None or text.lower() != "it"
            unresolved = PronounType.UNLISTED if refers else PronounType.NON_REFERENTIAL
            type_ = PronounType.LISTED if antecedents else unresolved
            pronouns.append(Pronoun(word, type_, candidates, antecedents, not_discussed=False))
    return replace(chat, pronouns=pronouns, clusters=clusters)


def is_phrase(chat: CorefDialog, span: Span) -> bool:
    """Whether a mention can be a pronoun's antecedent. "I'll" is left whole in some files."""
    return span[0] < span[1] or chat.words[span[0]].lower().partition("'")[0] not in _NAMING_NOTHING


def typed_turns(chat: CorefDialog) -> Iterator[tuple[Turn, list[int]]]:
    """Yield each sentence as it would reach `resolve`, with the chat's word for each of its characters.

    The speaker called "user", or else the first, is the one who asks.
    """
    speakers = chat.speakers[1:]
    asker, start = "user" if "user" in speakers else speakers[0], 0
    for sentence, speaker in zip(chat.sentences[1:], speakers, strict=True):
        if text := " ".join(filter(None, sentence)):
            word_at = [start + index for index, word in enumerate(sentence) if word for _ in f"{word} "]
            yield Turn("question" if speaker == asker else "answer", text), word_at
        start += len(sentence)
