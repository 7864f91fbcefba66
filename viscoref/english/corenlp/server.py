"""A private CoreNLP server for this process, called through Stanza's client."""

import os
import secrets
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, Self

from stanza.server import AnnotationException, CoreNLPClient, StartServer, TimeoutException

from viscoref.core.errors import ResourceError, first_line
from viscoref.english.corenlp.jars import jar_folder, require_corenlp

_LAUNCHER = Path(__file__).with_name("LoopbackServer.java")
_MEMORY = "-Xmx4g"
_TIMEOUT_MILLISECONDS = 300_000
# A sentence a line and a token a word, so that CoreNLP's offsets are ours.
_AS_GIVEN = {"tokenize.whitespace": "true", "ssplit.eolonly": "true"}

Document = Sequence[Sequence[str]]  # sentences of words, none of them empty


class Server:
    """A running server. It stops when it is closed or garbage-collected, or when this process ends."""

    def __init__(self, properties: Mapping[str, str]) -> None:
        require_corenlp()
        secret, self._properties = secrets.token_hex(16), {**_AS_GIVEN, **properties}
        self._folder = tempfile.TemporaryDirectory(prefix="viscoref-corenlp-")
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [
                    "java",
                    _MEMORY,
                    f"-Djava.io.tmpdir={self._folder.name}",
                    "-cp",
                    jar_folder() / "*",
                    _LAUNCHER,
                ],
                env=os.environ | {"VISCOREF_CORENLP_SECRET": secret},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.close = weakref.finalize(self, _stop, self._process, self._folder)
        output: IO[bytes] = self._process.stdout  # type: ignore[assignment]
        if not (port := output.readline().strip()).isdigit():
            cause = first_line(self._log.read_text(errors="replace"))
            self.close()
            raise ResourceError(f"CoreNLP doesn't start ({cause}); it needs a JDK of version 11 or later")
        self.port = int(port)
        self._client = CoreNLPClient(
            StartServer.DONT_START, f"http://127.0.0.1:{self.port}/{secret}", _TIMEOUT_MILLISECONDS
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def annotate(self, documents: Sequence[Document]) -> list[Any]:
        """Return CoreNLP's JSON for each document. One request runs at a time for each processor."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(self._annotate, documents))

    def _annotate(self, document: Document) -> Any:
        text = "\n".join(" ".join(map(_as_one_token, sentence)) for sentence in document)
        try:
            # An empty proxy, so that the text never goes to one that the environment names.
            found = self._client.annotate(
                text, output_format="json", properties=self._properties, proxies={"http": ""}
            )
        except (AnnotationException, TimeoutException) as error:
            cause = first_line(error)[:200]
            raise ResourceError(f"CoreNLP failed ({cause}); see that 4 GB of memory are free") from error
        if [len(one["tokens"]) for one in found["sentences"]] != list(map(len, document)):
            raise ResourceError(f"CoreNLP changed the tokens that it was given, in {text[:80]!r}")
        return found


def _as_one_token(word: str) -> str:
    return "".join(letter if letter.isprintable() and letter != " " else "_" for letter in word) or "_"


def _stop(process: "subprocess.Popen[bytes]", folder: "tempfile.TemporaryDirectory[str]") -> None:
    process.kill()
    process.communicate()
    folder.cleanup()
