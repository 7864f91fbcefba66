"""`viscoref fetch-corenlp`."""

from viscoref._cli.console import err, out


def fetch_corenlp() -> None:
    """Fetch Stanford CoreNLP (GPL, 500 MB) with Maven, for its three resolvers and its parser."""
    from viscoref._corenlp.jars import fetch

    with err.status("Fetching CoreNLP"):
        folder = fetch()
    out.print(f"CoreNLP is in {folder}.")
