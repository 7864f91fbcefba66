"""A dialog as workers see it, and an answer about one of its pronouns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from viscoref.core.errors import RecordError
from viscoref.core.files import value_digest
from viscoref.corpora.records import Dialog, PronounType
from viscoref.corpora.vispro import MAX_WORD_CHARACTERS, MAX_WORDS
from viscoref.english.analysis import Analyser, Span
from viscoref.english.pronouns import PRONOUNS


@dataclass(frozen=True)
class SurveyDialog:
    """The caption is sentence 0. Spans are inclusive, over all sentences, as in VisPro."""

    key: str
    picture: str
    sentences: list[list[str]]
    phrases: list[Span]  # in order, and disjoint

    @cached_property
    def words(self) -> list[str]:
        return [word for sentence in self.sentences for word in sentence]

    @property
    def caption_phrases(self) -> list[Span]:
        return self.candidates(len(self.sentences[0]))

    @property
    def speakers(self) -> list[str]:
        return ["caption"] + [("question", "answer")[turn % 2] for turn in range(len(self.sentences) - 1)]

    @cached_property
    def pronouns(self) -> list[int]:
        """The word index of each pronoun after the caption. VisPro doesn't label those in the caption."""
        start = len(self.sentences[0])
        return [index for index, word in enumerate(self.words[start:], start) if word.lower() in PRONOUNS]

    def candidates(self, word: int) -> list[Span]:
        return [phrase for phrase in self.phrases if phrase[1] < word]


@dataclass(frozen=True)
class Answer:
    type: PronounType
    antecedents: frozenset[Span] = frozenset()  # empty exactly when the type is not LISTED


Answers = dict[int, Answer]  # for one dialog, by the pronoun's word


def dialog_key(dialog: Dialog) -> str:
    return f"survey:{dialog.picture}:{value_digest(dialog.caption, dialog.turns)[:8]}"


def survey_dialog(dialog: Dialog, analyser: Analyser) -> SurveyDialog:
    texts = [dialog.caption, *dialog.turns]
    sentences: list[list[str]] = []
    phrases: list[Span] = []
    offset = 0
    for turn, (text, analysis) in enumerate(zip(texts, analyser.analyse(texts), strict=True)):
        words = [text[start:end] for start, end in analysis.tokens]
        # VisPro closes every sentence, and VisDial none.
        if turn % 2 or not text.endswith("."):
            words.append("?" if turn % 2 else ".")
        sentences.append(words)
        # The analysers follow VisPro, which lists the "there" of "is there". No pronoun stands for it.
        offered = [span for span in analysis.phrases if words[span[0] : span[1] + 1] != ["there"]]
        phrases += [(first + offset, last + offset) for first, last in offered]
        offset += len(words)
    prepared = SurveyDialog(dialog_key(dialog), dialog.picture, sentences, phrases)
    # Nobody should be paid to label what ingest would then refuse.
    if offset > MAX_WORDS or max(map(len, prepared.words)) > MAX_WORD_CHARACTERS:
        raise RecordError(f"it has over {MAX_WORDS} tokens, or one of over {MAX_WORD_CHARACTERS} characters")
    if not prepared.pronouns:
        raise RecordError("it has no pronoun")
    return prepared


def clusters_of(answers: Answers) -> list[set[Span]]:
    """Pronouns with their antecedents, merged wherever two of them share one."""
    return _merged(
        {(word, word), *answer.antecedents} for word, answer in answers.items() if answer.antecedents
    )


def completed(answers: Answers) -> Answers:
    """Add to each pronoun's antecedents every earlier phrase of its cluster. People miss distant ones."""
    clusters = _merged(set(answer.antecedents) for answer in answers.values() if answer.antecedents)
    return {
        word: Answer(
            answer.type,
            frozenset(
                phrase
                for cluster in clusters
                if cluster & answer.antecedents
                for phrase in cluster
                if phrase[1] < word
            ),
        )
        for word, answer in answers.items()
    }


def _merged(groups: Iterable[set[Span]]) -> list[set[Span]]:
    clusters: list[set[Span]] = []
    for group in groups:
        joined = group.union(*(other for other in clusters if other & group))
        clusters = [other for other in clusters if not other & group] + [joined]
    return clusters
