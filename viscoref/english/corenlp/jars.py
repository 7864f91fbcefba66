"""Where CoreNLP's jars are, and fetching them with the user's own Maven and its mirrors."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from viscoref.core.errors import DownloadError, SettingsError
from viscoref.core.files import cache_folder

VERSION = "4.5.10"
_CORENLP = f"""<groupId>edu.stanford.nlp</groupId><artifactId>stanford-corenlp</artifactId>
<version>{VERSION}</version>"""
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>viscoref</groupId><artifactId>corenlp</artifactId><version>1</version><dependencies>
<dependency>{_CORENLP}</dependency><dependency>{_CORENLP}<classifier>models</classifier></dependency>
</dependencies></project>"""
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def jar_folder() -> Path:
    if named := os.environ.get("CORENLP_HOME"):
        return Path(named).expanduser()
    return cache_folder() / f"corenlp-{VERSION}"


def is_fetched() -> bool:
    return any(jar_folder().glob("stanford-corenlp-*-models.jar"))


def require_corenlp() -> None:
    if not is_fetched():
        raise SettingsError(f"{jar_folder()} lacks CoreNLP and its models; run `viscoref fetch-corenlp`")
    if not shutil.which("java"):
        raise SettingsError(
            "CoreNLP needs Java, and there is no `java`; install a JDK of version 11 or later"
        )


def fetch() -> Path:
    folder = jar_folder()
    if is_fetched():
        return folder
    if not shutil.which("mvn"):
        raise SettingsError(
            "fetching CoreNLP needs Maven, and there is no `mvn`; install it, or unpack CoreNLP's own zip "
            "and name that folder in CORENLP_HOME"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".fetching-") as draft:
        Path(draft, "pom.xml").write_text(_POM)
        command = ["mvn", "--batch-mode", "--quiet", "--strict-checksums", _COPY, "-DoutputDirectory=jars"]
        done = subprocess.run(command, cwd=draft, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = next(iter((done.stdout + done.stderr).strip().splitlines()), "")[:300]
            raise DownloadError(f"Maven can't fetch CoreNLP ({cause}); check the connection and its mirrors")
        # The models last, since they are what marks the folder as whole.
        for jar in sorted(Path(draft, "jars").iterdir(), key=lambda path: path.stem.endswith("-models")):
            jar.replace(folder / jar.name)
    return folder
