"""`resolve --page`. tests/report/test_dialog_pages.py has the page in a browser."""

import json
import re
from pathlib import Path

import pytest
from PIL import Image

from tests.api.test_log_outputs import BAD, GOOD, LOG, mode, write_log
from tests.cli.running import run_command

PAGE = Path("page.html")


@pytest.fixture
def resolve(capsys, tmp_path, monkeypatch, untrained):
    monkeypatch.chdir(tmp_path)
    write_log(GOOD, BAD, GOOD | {"id": "half a character: \ud83d"})
    model = untrained(tmp_path / "model", "coref", visual_weight=0.0)
    return lambda file, *flags: run_command(capsys, "resolve", file, "--model", model, "--page", PAGE, *flags)


def views():
    return json.loads(re.search(r'id="views"[^>]*>(.*?)</script>', PAGE.read_text(encoding="utf-8"))[1])


def test_a_log_has_the_same_page_with_or_without_its_lines(resolve):
    assert resolve(LOG, "--json").json == {"dialogs": 3, "errors": 1}
    good, bad, _ = alone = views()
    assert ["".join(turn["written"]["pieces"]) for turn in good["turns"]] == GOOD["turns"]
    assert bad["error"].startswith("line 2")
    PAGE.unlink()
    assert resolve(LOG, "--out", "out.jsonl").code == 0 and views() == alone


def test_it_replaces_only_its_own_page_and_only_on_success(resolve):
    PAGE.write_text("my own")
    assert "--overwrite" in resolve(LOG).error and PAGE.read_text() == "my own"
    assert "another output" in resolve(LOG, "--out", PAGE, "--overwrite").error
    assert "name a new file" in resolve(PAGE, "--overwrite").error
    assert resolve(LOG, "--overwrite").code == resolve(LOG).code == 0
    write_log(BAD, BAD)
    assert "2 dialogs of 2 failed" in resolve(LOG).error and len(views()) == 3


@pytest.mark.parametrize("dialogs", [1, 2])
def test_it_is_as_private_as_the_pictures_that_it_holds(resolve, dialogs):
    Image.new("RGB", (40, 30)).save("photo.png")
    Path("photo.png").chmod(0o600)
    write_log(*[GOOD | {"picture": "photo.png"}] * dialogs)
    assert resolve(LOG).code == 0
    assert mode(PAGE) == 0o600 and [len(one["pictures"]) for one in views()] == [1] * dialogs
