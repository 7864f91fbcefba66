"""`viscoref fetch-corenlp`."""

from viscoref.cli.console import out
from viscoref.core.progress import stderr


def fetch_corenlp() -> None:
    """Fetch Stanford CoreNLP (GPL, 500 MB) with Maven, for its three resolvers and its parser."""
    from viscoref.english.corenlp.jars import fetch

    with stderr.status("Fetching CoreNLP"):
        folder = fetch()
    out.print(f"CoreNLP is in {folder}.")
