"""The draws of each score that `viscoref score` gives, nested as the scores are."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from viscoref.corpora.boxes import BoxPrediction, GoldBoxes
from viscoref.corpora.predictions import CorefPrediction, RankedRound
from viscoref.corpora.records import CorefDialog, Dialog
from viscoref.corpora.visdial import Relevance
from viscoref.scores.boxes import MENTION_KINDS, box_tallies
from viscoref.scores.coref import GROUPS, count_links, link_tally
from viscoref.scores.intervals import draws
from viscoref.scores.ranking import RECALL_RANKS, ndcg_values, rank_tally, true_ranks
from viscoref.scores.rewrites import COUNTS, VERDICTS_BY_KIND, Verdict


def link_draws(dialogs: Sequence[CorefDialog], predictions: Sequence[CorefPrediction]) -> dict[str, Any]:
    by_key = {one.doc_key: one for one in predictions}
    each = [count_links([dialog], [by_key[dialog.key]]) for dialog in dialogs]
    return {
        group: {
            "precision": draws([(one[f"{group}/correct"], one[f"{group}/predicted"]) for one in each]),
            "recall": draws([(one[f"{group}/correct"], one[f"{group}/gold"]) for one in each]),
            "f1": draws([link_tally(one, group) for one in each]),
        }
        for group in GROUPS
    }


def rank_draws(
    dialogs: Sequence[Dialog], ranked: Sequence[RankedRound], relevances: Sequence[Relevance]
) -> dict[str, Any]:
    rounds_of, labels_of = defaultdict(list), defaultdict(list)
    for found in ranked:
        rounds_of[found.picture].append(found)
    for label in relevances:
        labels_of[label.picture].append(label)
    each = [true_ranks([dialog], rounds_of[dialog.picture]) for dialog in dialogs]
    gains = [ndcg_values(labels_of[dialog.picture], rounds_of[dialog.picture]) for dialog in dialogs]
    graded = [(sum(values), len(values)) for values in gains if values]
    return {
        "mrr": draws([rank_tally(ranks) for ranks in each]),
        **{
            f"r_at_{k}": draws([(sum(rank <= k for rank in ranks), len(ranks)) for ranks in each])
            for k in RECALL_RANKS
        },
        "mean_rank": draws([(sum(ranks), len(ranks)) for ranks in each]) / 100,  # it is no percentage
        "ndcg": draws(graded) if graded else None,
    }


def box_draws(golds: Sequence[GoldBoxes], predictions: Sequence[BoxPrediction]) -> dict[str, Any]:
    by_key = {one.key: one for one in predictions}
    return {
        name: {"accuracy": draws(box_tallies(golds, by_key, of_pronouns)[0])}
        for name, of_pronouns in MENTION_KINDS.items()
    }


def rewrite_draws(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    percent = {
        name: draws([(one == name, one in own) for one in verdicts]) if set(own) & set(verdicts) else None
        for own in VERDICTS_BY_KIND.values()
        for name in own
    }
    return {"f1": draws([COUNTS[one].tally for one in verdicts]), "percent": percent}


def for_each_score(function: Callable[..., Any], *nests: Any) -> Any:
    """Call `function` with each score's draws from every nest, and nest the results alike."""
    if isinstance(nests[0], Mapping):
        return {name: for_each_score(function, *(one[name] for one in nests)) for name in nests[0]}
    return None if nests[0] is None else function(*nests)
