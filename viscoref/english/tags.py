"""The ranker's part-of-speech vocabulary. Checkpoints store its indices, so the order is fixed."""

TAGS = (
    *("NONE", "MASK"),
    *("CC", "CD", "DT", "EX", "FW", "IN", "JJ", "JJR", "JJS", "LS", "MD", "NN", "PDT", "POS", "PRP"),
    *("RB", "RBR", "RBS", "RP", "SYM", "TO", "UH", "VB", "VBD", "VBG", "VBN", "VBP", "VBZ"),
    *("WDT", "WP", "WP$", "WRB"),
    *("PUNCT", "X"),
)

_PUNCTUATION = (".", ",", ":", "``", "''", '"', "(", ")", "-LRB-", "-RRB-", "#", "$", "HYPH", "NFP")
_FOLDED = {"NNS": "NN", "NNP": "NN", "NNPS": "NN", "PRP$": "PRP"} | dict.fromkeys(_PUNCTUATION, "PUNCT")
_IDS = {tag: index for index, tag in enumerate(TAGS)}


def tag_id(penn_tag: str) -> int:
    return _IDS.get(_FOLDED.get(penn_tag, penn_tag), _IDS["X"])
