"""VisPro's link score, and a strict one. docs/scores.md gives both rules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any, NamedTuple

from viscoref.core.errors import InputError
from viscoref.core.progress import counted
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.scores.intervals import Tally

GROUPS = ("overall", "discussed", "not_discussed", "strict")
_IGNORED_PRONOUNS = {form for word in (*PRONOUNS, "hers", "theirs") for form in (word, word.capitalize())}


def count_links(dialogs: Sequence[CorefDialog], predictions: Iterable[CorefPrediction]) -> Counter[str]:
    """Counts that add up over dialogs, so that workers can score a share each."""
    by_key = {prediction.doc_key: prediction for prediction in predictions}
    check_same_dialogs({dialog.key for dialog in dialogs}, by_key.keys())
    counts: Counter[str] = Counter()
    for dialog in dialogs:
        counts.update(_count_dialog(dialog, by_key[dialog.key]))
    return counts


def check_same_dialogs(keys: Set[str], predicted: Set[str]) -> None:
    if missing := sorted(keys - predicted):
        raise InputError(
            f"{counted(len(missing), 'dialog has', 'dialogs have')} no prediction, such as {missing[0]}; "
            "predict them all"
        )
    if extra := sorted(predicted - keys):
        raise InputError(
            f"{counted(len(extra), 'prediction has', 'predictions have')} no dialog, such as {extra[0]}; "
            "check the gold file"
        )


def link_tally(counts: Counter[str], group: str = "overall") -> Tally:
    """One dialog's contribution to the numerator and the denominator of F1."""
    return 2 * counts[f"{group}/correct"], counts[f"{group}/predicted"] + counts[f"{group}/gold"]


def link_scores(counts: Counter[str]) -> dict[str, Any]:
    return {
        group: _scores(*(counts[f"{group}/{name}"] for name in ("correct", "predicted", "gold")))
        for group in GROUPS
    }


def type_accuracy(counts: Counter[str]) -> float:
    return _percent(counts["type/correct"], counts["type/gold"])


class JudgedLinks(NamedTuple):
    correct: list[Span]
    wrong: list[Span]
    missed: list[Span]  # gold phrases


def judge_links(
    dialog: CorefDialog, prediction: CorefPrediction
) -> Iterator[tuple[Pronoun, JudgedLinks, JudgedLinks]]:
    """Yield each labelled pronoun, with its links by the official rule and by the strict one."""
    words, negatives = list(dialog.words), []
    for phrase in prediction.cdd_sentences:
        negatives.append((len(words), len(words) + len(phrase) - 1))
        words += phrase
    for first, last in (span for cluster in prediction.predicted_clusters for span in cluster):
        if not 0 <= first <= last < len(words):
            raise InputError(
                f"the prediction for {dialog.key} has [{first}, {last}], which is no inclusive span of the "
                f"{len(words)} tokens in its dialog and cdd_sentences; check that the files belong together"
            )

    def phrases(clusters: Iterable[list[Span]]) -> list[Span]:
        cluster = next(iter(clusters), [])
        return [
            (first, last) for first, last in cluster if first != last or words[first] not in _IGNORED_PRONOUNS
        ]

    clusters = prediction.predicted_clusters
    for pronoun in dialog.pronouns or []:
        word, gold = pronoun.word, pronoun.antecedents
        lenient = phrases(found for found in clusters if any(first == word for first, _ in found))
        exact = phrases(found for found in clusters if (word, word) in found)
        linked = {span for span in exact if span[0] < word or span[0] >= len(dialog.words)}
        strict = JudgedLinks(
            sorted(linked & set(gold)), sorted(linked - set(gold)), [one for one in gold if one not in linked]
        )
        yield pronoun, _official_links(pronoun, lenient, negatives), strict


def _count_dialog(dialog: CorefDialog, prediction: CorefPrediction) -> Counter[str]:
    counts: Counter[str] = Counter()
    types = dict(prediction.pronoun_types)
    for pronoun, official, strict in judge_links(dialog, prediction):
        discussed = "not_discussed" if pronoun.not_discussed else "discussed"
        for group, links in (("overall", official), (discussed, official), ("strict", strict)):
            counts[f"{group}/correct"] += len(links.correct)
            counts[f"{group}/predicted"] += len(links.correct) + len(links.wrong)
            counts[f"{group}/gold"] += len(pronoun.antecedents)
        counts["type/gold"] += 1
        counts["type/correct"] += types.get(pronoun.word) == pronoun.type
    return counts


def _official_links(pronoun: Pronoun, mentions: list[Span], negatives: list[Span]) -> JudgedLinks:
    links, candidates = JudgedLinks([], [], list(pronoun.antecedents)), [*pronoun.candidates, *negatives]
    for mention in mentions if pronoun.type == PronounType.LISTED else []:
        if _use_up_match(mention, candidates):
            (links.correct if _use_up_match(mention, links.missed) else links.wrong).append(mention)
    return links


def nested(one: Span, other: Span) -> bool:
    """Whether either span contains the other, which is all that VisPro's score asks of a match."""
    return one[0] <= other[0] <= other[1] <= one[1] or other[0] <= one[0] <= one[1] <= other[1]


def _use_up_match(mention: Span, unused: list[Span]) -> bool:
    for span in unused:
        if nested(mention, span):
            unused.remove(span)
            return True
    return False


def _scores(correct: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "precision": _percent(correct, predicted),
        "recall": _percent(correct, gold),
        "f1": _percent(2 * correct, predicted + gold),
        "correct": correct,
        "predicted": predicted,
        "gold": gold,
    }


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0
