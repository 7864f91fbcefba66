"""The pages in headless Chromium, from the first key press to the ingested labels."""

import csv
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.survey.opening import open_survey, reload_survey
from tests.survey.simulated import careful, rows_of, save, turns, write_visdial
from viscoref.corpora.data_files import recognise
from viscoref.corpora.records import PronounType
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.pipelines.data.ingest import Ingest
from viscoref.pipelines.runtime.addresses import Address
from viscoref.survey.answers import read_answers
from viscoref.survey.keys import read_keys

HOSTILE = "</script><img src=x onerror=document.title=1> <b>&lt; ${survey} {{7*7}} \U0001f415 is it sunny"


@pytest.fixture
def key(viscoref, tmp_path):
    """Of one survey, on two dialogs with pictures."""
    for picture in (1, 2):
        Image.new("RGB", (80, 60), "teal").save(tmp_path / f"{picture}.png")
    dialogs = write_visdial(tmp_path / "dialogs.json", 2, lambda number: [HOSTILE, *turns(number)[1:]])
    viscoref("survey", dialogs, "--pictures", tmp_path)
    return read_keys(tmp_path / "surveys")


def find(browser, selector):
    return browser.find_element("css selector", selector)


def wait(browser, condition):
    return WebDriverWait(browser, 20, poll_frequency=0.05).until(lambda _: condition())


def answer_by_keyboard(browser, key, questions):
    for question in questions:
        dialog = key.dialogs[question.dialog]
        answer, keys = careful(dialog, question), []
        assert find(browser, "#pronoun").text == dialog.words[question.word]
        for phrase in reversed(dialog.candidates(question.word)):
            keys += [Keys.LEFT, *[Keys.SPACE] * (phrase in answer.antecedents)]
        ActionChains(browser).send_keys(
            *keys if answer.antecedents else str(answer.type + 1), Keys.ENTER
        ).perform()


def assert_text_is_text_and_the_picture_shows(browser, questions):
    find(browser, f"#steps :nth-child({[one.expected for one in questions].index(None) + 1})").click()
    assert HOSTILE.replace(" ", "") in "".join(find(browser, "#dialog").text.split())
    assert not browser.find_elements("css selector", "#dialog :is(img, b, script)")
    assert wait(browser, lambda: find(browser, "#picture").get_property("naturalWidth")) == 80


def test_fill_in_reload_save_adjudicate_and_ingest(browser, viscoref, key, tmp_path):
    ((survey, questions),) = key.surveys.items()
    answers = tmp_path / "surveys/answers"
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(answers)}
    )
    open_survey(browser, (tmp_path / f"surveys/batch-001/pages/{survey}.html").as_uri())
    answer_by_keyboard(browser, key, questions[:4])
    reload_survey(browser)
    assert find(browser, "#status").text == "4 of 9 answered."
    answer_by_keyboard(browser, key, questions[4:])
    ActionChains(browser).send_keys("=1", Keys.ENTER).perform()
    assert "starting with a letter" in find(browser, "#status").text
    ActionChains(browser).send_keys(Keys.BACKSPACE * 2, 'Zoë "Z", 2nd', Keys.ENTER).perform()
    wait(browser, (answers / f"{survey}-Zoë-Z-2nd.csv").exists)
    assert_text_is_text_and_the_picture_shows(browser, questions)
    assert browser.get_log("browser") == []

    expected = save(tmp_path / "expected.csv", rows_of(key, 'Zoë "Z", 2nd'))
    assert read_answers([answers], key) == read_answers([expected], key)
    report = viscoref("adjudicate", "--out", "data", "--min-answers", 1)
    for path in report["files"]:
        Ingest(0)((recognise(Path(path)), Address(tmp_path / path)), tmp_path / "ingested")
    ingested = sorted(COREF_DIALOGS.read_folder(tmp_path / "ingested/coref"), key=lambda dialog: dialog.key)
    assert [dialog.picture for dialog in ingested] == ["1", "2"]
    for dialog, animal in zip(ingested, ("dog", "cat"), strict=True):
        assert [one.type for one in dialog.pronouns] == [
            PronounType.NON_REFERENTIAL,
            *[PronounType.LISTED] * 3,
        ]
        phrases = [dialog.words[first : last + 1] for first, last in dialog.pronouns[-1].antecedents]
        assert phrases == [["a", animal], ["the", animal]]


def test_ticks_and_types_follow_each_other_under_the_mouse(browser, key, tmp_path):
    open_survey(browser, next(tmp_path.rglob("pages/*.html")).as_uri())
    find(browser, "#clear").click()
    browser.switch_to.alert.accept()
    find(browser, "#dialog label").click()
    assert find(browser, "[value=listed]").is_selected()
    find(browser, "[value=unlisted]").click()
    assert not find(browser, "#dialog input").is_selected()
    find(browser, "[value=listed]").click()
    assert find(browser, "#status").text == "0 of 9 answered. Tick at least one phrase."


@pytest.fixture
def site(key, tmp_path):
    """A stand-in for Mechanical Turk on loopback: serves the batch's folder, and keeps what is submitted."""
    posts = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "surveys/batch-001/mturk")

        def do_POST(self):
            posts.append(
                (self.path, parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            )
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


SITES_FORM = '<form method="post" action="/mturk/externalSubmit"><input type="hidden" name="assignmentId">'


@pytest.mark.parametrize("frame", ["{}", SITES_FORM + "{}</form>"], ids=["alone", "in the site's own form"])
def test_the_template_submits_what_adjudicate_reads(browser, key, site, tmp_path, frame):
    ((survey, questions),), (address, posts) = key.surveys.items(), site
    folder = tmp_path / "surveys/batch-001/mturk"
    (row,) = csv.DictReader((folder / "batch.csv").read_text().splitlines())
    html = (folder / "template.html").read_text(encoding="ascii").replace("https://example.invalid", address)
    for name, value in row.items():
        html = html.replace(f"${{{name}}}", value)
    (folder / "task.html").write_text("<!doctype html>" + frame.format(html))

    browser.get(f"{address}/task.html?{urlencode({'assignmentId': 'X1', 'turkSubmitTo': address})}")
    assert_text_is_text_and_the_picture_shows(browser, questions)
    find(browser, "#submitButton").click()
    assert find(browser, "#status").text == "Answer every question first: 9 left."
    answer_by_keyboard(browser, key, questions)
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    ((path, fields),) = wait(browser, lambda: posts)

    assert path == "/mturk/externalSubmit"
    assert [value for name, value in fields if name == "assignmentId"] == ["X1"]
    results = [{"WorkerId": "A1", "Input.survey": survey, "Answer.answers": dict(fields)["answers"]}]
    expected = read_answers([save(tmp_path / "expected.csv", rows_of(key, "A1"))], key)
    assert read_answers([save(tmp_path / "results.csv", results)], key) == expected
