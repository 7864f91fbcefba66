"""Tags and lowest noun phrases from CoreNLP's tagger and PCFG parser, the papers' tools."""

from collections.abc import Sequence

from stanza.models.constituency.tree_reader import read_trees

from viscoref.english.analysis import Analysis
from viscoref.english.corenlp.server import Server
from viscoref.english.stanza_parser import lowest_noun_phrases
from viscoref.english.tokens import plain_apostrophes, tokenise

_TEXTS_PER_REQUEST = 50
# The parser's time grows with the cube of the length. A longer text gets tags, and no phrases.
_PROPERTIES = {"annotators": "tokenize,ssplit,pos,parse", "parse.maxlen": "80", "parse.buildgraphs": "false"}


class CoreNlpAnalyser:
    def __init__(self) -> None:
        self._server = Server(_PROPERTIES)

    def analyse(self, texts: Sequence[str]) -> list[Analysis]:
        tokens = [tokenise(text) for text in texts]
        sentences = [
            [plain_apostrophes(text[start:end]) for start, end in spans]
            for text, spans in zip(texts, tokens, strict=True)
            if spans
        ]
        documents = [
            sentences[first : first + _TEXTS_PER_REQUEST]
            for first in range(0, len(sentences), _TEXTS_PER_REQUEST)
        ]
        parsed = (one for found in self._server.annotate(documents) for one in found["sentences"])
        analyses = []
        for spans in tokens:
            if spans:
                sentence = next(parsed)
                phrases = lowest_noun_phrases(read_trees(sentence["parse"])[0])
                analyses.append(Analysis(spans, [token["pos"] for token in sentence["tokens"]], phrases))
            else:
                analyses.append(Analysis([], [], []))
        return analyses
