"""CoreNLP's three resolvers on VisPro's dialogs, with the models that it ships."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from viscoref.core.files import seed_from
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog
from viscoref.english.corenlp.server import Server
from viscoref.models.coref.inputs import CorefInput, build_input
from viscoref.models.coref.predictions import prediction

_SHARED = "tokenize,ssplit,pos,lemma,ner"
# Its rules for dates and for fine entity types take longer than all the rest, and no resolver reads them.
_PLAIN_NER = {"ner.applyFineGrained": "false", "ner.useSUTime": "false"}
# As CoreNLP's documentation gives each system for English text.
_SYSTEMS = {
    "corenlp_deterministic": {"annotators": f"{_SHARED},parse,dcoref"},
    "corenlp_statistical": {"annotators": f"{_SHARED},depparse,coref", "coref.algorithm": "statistical"},
    "corenlp_neural": {"annotators": f"{_SHARED},parse,coref", "coref.algorithm": "neural"},
}


def start_server(system: str) -> Server:
    return Server(_SYSTEMS[system] | _PLAIN_NER)


def predict_with_corenlp(
    server: Server, dialogs: Sequence[CorefDialog], protocol: CorefProtocol, negatives: Sequence[str]
) -> list[CorefPrediction]:
    """CoreNLP has no mention pool, so each pool phrase is given to it as a sentence before the dialog."""
    inputs = [build_input(one, protocol, negatives, seed_from(one.key)).with_sorted_pool() for one in dialogs]
    texts = [[one for one in dialog.sentences[protocol == "pool" :] if one] for dialog in dialogs]
    found = server.annotate(
        [[*(phrase.words for phrase in one.pool), *text] for one, text in zip(inputs, texts, strict=True)]
    )
    return list(map(_prediction, (dialog.key for dialog in dialogs), inputs, texts, found))


def _prediction(key: str, one: CorefInput, text: list[list[str]], found: Any) -> CorefPrediction:
    pool, starts = len(one.pool), [0, *accumulate(map(len, text))]

    def place(mention: Any) -> int | tuple[int, int]:
        """A pool phrase's number, or a span of the dialog. CoreNLP counts from 1."""
        sentence = mention["sentNum"] - 1
        if sentence < pool:
            return int(sentence)
        return starts[sentence - pool] + mention["startIndex"] - 1, starts[sentence - pool] + mention[
            "endIndex"
        ] - 2

    def is_usable(mention: Any) -> bool:
        """A part of a pool phrase, such as the "his" of "his dog", doesn't stand for it."""
        whole = mention["startIndex"] == 1 and mention["type"] != "PRONOMINAL"
        return bool(mention["sentNum"] > pool or whole)

    chains = [set(map(place, filter(is_usable, chain))) for chain in found.get("corefs", {}).values()]
    spans = {member for chain in chains for member in chain if isinstance(member, tuple)}
    mentions = sorted(spans | {(word, word) for word in one.pronouns})
    groups = [
        sorted(member if isinstance(member, int) else pool + mentions.index(member) for member in chain)
        for chain in chains
    ]
    return prediction(key, one, mentions, groups, None)
