"""Tags and lowest noun phrases from Stanza's tagger and constituency parser."""

from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import stanza
from stanza.resources import common as resources

from viscoref.core.errors import DownloadError, SettingsError, first_line
from viscoref.english.analysis import Analysis, Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.english.tokens import plain_apostrophes, tokenise

_TAGGING = ("tokenize", "pos")
_PROCESSORS = (*_TAGGING, "constituency")
_TEXTS_PER_BATCH = 1000
_HOW_TO_FIX = (
    f"fill a folder by stanza.download('en', model_dir=FOLDER, processors='{','.join(_PROCESSORS)}') and "
    "name it in analyse.stanza_folder, or set analyse.backend to lexicon"
)


class StanzaAnalyser:
    """`folder` is laid out as `stanza.download` leaves it."""

    def __init__(self, folder: Path, use_gpu: bool | None) -> None:
        _require_models(folder)
        try:
            self._pipeline = stanza.Pipeline(
                "en",
                dir=str(folder),
                processors=_PROCESSORS,
                tokenize_pretokenized=True,
                download_method=None,
                use_gpu=use_gpu,
                logging_level="ERROR",
            )
        except (OSError, EOFError, RuntimeError, UnpicklingError) as error:
            raise SettingsError(
                f"Stanza's English models in {folder} can't be loaded ({_first_line(error)}); {_HOW_TO_FIX}"
            ) from error

    def analyse(self, texts: Sequence[str]) -> list[Analysis]:
        return self._in_batches(texts, parse=True)

    def tag(self, texts: Sequence[str]) -> list[Analysis]:
        return self._in_batches(texts, parse=False)

    def _in_batches(self, texts: Sequence[str], parse: bool) -> list[Analysis]:
        analyses = []
        for first in range(0, len(texts), _TEXTS_PER_BATCH):
            analyses += self._analyse_batch(texts[first : first + _TEXTS_PER_BATCH], parse)
        return analyses

    def _analyse_batch(self, texts: Sequence[str], parse: bool) -> list[Analysis]:
        tokens = [tokenise(text) for text in texts]
        # Stanza can't take a sentence of no words.
        sentences = {
            index: [plain_apostrophes(text[start:end]) for start, end in tokens[index]]
            for index, text in enumerate(texts)
            if tokens[index]
        }
        processors = _PROCESSORS if parse else _TAGGING
        parsed = self._pipeline(list(sentences.values()), processors).sentences if sentences else []
        analyses = [Analysis([], [], []) for _ in texts]
        for index, sentence in zip(sentences, parsed, strict=True):
            tags = [word.xpos for word in sentence.words]
            phrases = lowest_noun_phrases(sentence.constituency) if parse else []
            analyses[index] = Analysis(tokens[index], tags, phrases)
        return analyses


def lowest_noun_phrases(tree: Any) -> list[Span]:
    """Inclusive word offsets of the NPs that hold no other NP, lone third-person pronouns left out."""
    words: list[str] = []
    phrases: list[Span] = []
    # A stack in place of recursion, since a long utterance can give a very deep tree. None closes an NP.
    pending = [tree]
    innermost_start = None
    while pending:
        node = pending.pop()
        if node is None:
            if innermost_start is not None:
                phrases.append((innermost_start, len(words) - 1))
            innermost_start = None
        elif node.is_leaf():
            words.append(node.label.lower())
        else:
            if node.label == "NP":
                innermost_start = len(words)
                pending.append(None)
            pending += reversed(node.children)
    return [(first, last) for first, last in phrases if first < last or words[first] not in PRONOUNS]


def fetch_models(folder: Path | None) -> None:
    """Download to Stanza's default place if need be. A folder that the user named is only checked."""
    if folder is not None:
        _require_models(folder)
        return
    folder = Path(resources.DEFAULT_MODEL_DIR)
    if _what_is_missing(folder) is None:
        return
    try:
        stanza.download("en", model_dir=str(folder), processors=_PROCESSORS)
    except Exception as error:  # Stanza lets through the errors of whichever HTTP client it chose.
        raise DownloadError(
            f"Stanza's English models can't be downloaded ({_first_line(error)}); check the connection, "
            f"{_HOW_TO_FIX}"
        ) from error
    _require_models(folder)


def _require_models(folder: Path) -> None:
    if missing := _what_is_missing(folder):
        raise SettingsError(f"{folder} lacks Stanza's English models (no {missing}); {_HOW_TO_FIX}")


def _what_is_missing(folder: Path) -> str | None:
    try:
        listing = resources.load_resources_json(str(folder))
        defaults = listing["en"]["packages"]["default"]
        # The tokeniser's model is never read, since the text comes tokenised.
        models = [(processor, defaults[processor]) for processor in ("pos", "constituency")]
        models += [
            (needed["model"], needed["package"])
            for processor, package in models
            for needed in listing["en"][processor][package].get("dependencies", [])
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return "resources.json that lists them"
    files = [f"en/{processor}/{package}.pt" for processor, package in models]
    return next((file for file in files if not (folder / file).is_file()), None)


def _first_line(error: Exception) -> str:
    return first_line(error) or type(error).__name__
