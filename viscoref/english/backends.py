"""Choosing the text analysis back end. Imports wait for the choice, because Stanza loads torch."""

from pathlib import Path

from viscoref.core.resources import asked_resources
from viscoref.core.settings import AnalyseSettings
from viscoref.english.analysis import Analyser
from viscoref.english.corenlp.jars import require_corenlp


def load_analyser(settings: AnalyseSettings, use_gpu: bool | None = None) -> Analyser:
    """Load the chosen back end. This never uses the network, so call `fetch_analyser` first.

    Only Stanza can use a GPU. By default it does if there is one, unless VISCOREF_GPUS is 0.
    """
    if settings.backend == "stanza":
        from viscoref.english.stanza_parser import StanzaAnalyser

        return StanzaAnalyser(stanza_folder(settings), False if asked_resources().gpus == 0 else use_gpu)
    if settings.backend == "corenlp":
        from viscoref.english.corenlp_parser import CoreNlpAnalyser

        return CoreNlpAnalyser()
    from viscoref.english.lexicon import LexiconAnalyser

    return LexiconAnalyser()


def fetch_analyser(settings: AnalyseSettings) -> None:
    """Get what the back end needs once, before the workers start, so that they don't each download it."""
    if settings.backend == "stanza":
        from viscoref.english.stanza_parser import fetch_models

        fetch_models(stanza_folder(settings) if settings.stanza_folder else None)
    elif settings.backend == "corenlp":
        require_corenlp()


def stanza_folder(settings: AnalyseSettings) -> Path:
    from stanza.resources.common import DEFAULT_MODEL_DIR

    return Path(settings.stanza_folder or DEFAULT_MODEL_DIR).expanduser()
