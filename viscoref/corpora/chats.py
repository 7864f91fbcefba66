"""Users' own labelled chats, as dialogs for the resolver. Each pronoun's labels follow from the clusters."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from viscoref.core.errors import RecordError
from viscoref.core.files import value_digest
from viscoref.core.rejects import Rejection
from viscoref.corpora.documents import Document, disjoint_clusters, read_documents
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType
from viscoref.corpora.vispro import MAX_WORDS, Word, check_spans
from viscoref.dialogs.turns import Turn
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS

# A cluster may have these words, but none of them says what a pronoun stands for.
_NAMING_NOTHING = {
    *PRONOUNS,
    *("hers", "theirs", "himself", "herself", "itself", "themselves", "this", "that", "these", "those"),
    *("i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "ourselves"),
    *("you", "your", "yours", "yourself", "yourselves"),
}


class _Words(BaseModel):
    sentences: list[list[Word]]


def read_chats(path: Path, unnamed: str = "") -> Iterator[CorefDialog | Rejection]:
    """A chat with no key of its own gets its number, after `unnamed`."""
    return read_documents(path, chat_dialog, ("clusters",), unnamed)


def chat_dialog(document: Document) -> CorefDialog:
    """The dialog's caption is empty, so the offsets are the file's own under either protocol."""
    if not document.length:
        place = "its fourth column of five or more" if document.title else "sentences"
        raise RecordError(f"the chat has no words, which belong in {place}")
    if document.length > MAX_WORDS:
        raise RecordError(f"the chat has {document.length:,} tokens, and the limit is {MAX_WORDS:,}")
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
    """The chat with these clusters, and with the labels that they give its pronouns."""
    clusters = disjoint_clusters(clusters)
    cluster_of = {span: number for number, cluster in enumerate(clusters) for span in cluster}
    phrases = sorted(span for span in cluster_of if is_phrase(chat, span))
    pronouns = []
    for word, text in enumerate(chat.words):
        if text.lower() in PRONOUNS:
            own, candidates = cluster_of.get((word, word)), [span for span in phrases if span[1] < word]
            antecedents = [span for span in candidates if cluster_of[span] == own]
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
