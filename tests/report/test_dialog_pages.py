"""Resolved dialogs in headless Chromium: the page of a log, a notebook's frame and the server's page."""

import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.api.conftest import save_untrained
from tests.chromium import LAPTOP, PHONE, in_sight, texts, window
from viscoref import DetectedObject, Dialog, Mention, Pronoun, Resolution, Resolver
from viscoref.api.server import http_server
from viscoref.cli.ports import listen_on
from viscoref.dialogs.turns import Turn
from viscoref.report.dialog_views import dialog_view
from viscoref.report.dialogs_page import dialogs_page

HOSTILE = '\U0001f415</script><img src=x onerror="document.title=1"><!-- &lt; {{7*7}}'
sizes = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])


def view(turns, rewritten, links, confidence=0.9, picture=None, boxes=()):
    """`links` has each pronoun of the last turn, in order, with its phrase in the first and its name."""
    pronouns, end = [], 0
    for word, phrase, name in links:
        start, end = re.compile(rf"\b{word}\b").search(turns[-1], end).span()
        earlier = Mention(0, turns[0].index(phrase), turns[0].index(phrase) + len(phrase), phrase)
        place = (len(turns) - 1, start, end, word)
        pronouns.append(
            Pronoun(*place, "listed", [earlier], None, confidence, name=name, objects=list(boxes))
        )
    resolution = Resolution(pronouns, [*turns[:-1], rewritten])
    return dialog_view(Dialog(turns, picture=picture), asdict(resolution))


def dog(opening="A dog.", **options):
    return view([opening, "Is it wet?"], "Is the dog wet?", [("it", "A dog", "the dog")], **options)


@pytest.fixture
def show(browser, tmp_path):
    def open_page(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        browser.get((tmp_path / "page.html").as_uri())
        return lambda selector: browser.find_element("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def fits_the_window(browser):
    return browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_chains_run_through_the_turn_and_its_rewrite_and_text_stays_text(browser, show):
    turns = [f"{HOSTILE} A nurse has two cats.", "\U0001f415 he or she says they're his"]
    rewritten = "\U0001f415 the nurse says the cats are the nurse's"
    nurse, cats = ("A nurse", "the nurse"), ("two cats", "the cats")
    found = view(turns, rewritten, [("he", *nurse), ("she", *nurse), ("they", *cats), ("his", *nurse)])
    show(dialogs_page([found | {"id": HOSTILE}, {"id": 2, "error": HOSTILE}], HOSTILE))
    assert texts(browser, ".written .colour-0") == ["A nurse1", "he1", "she1", "his1"]
    assert texts(browser, ".written .colour-1") == ["two cats2", "they2"]
    assert texts(browser, ".rewritten mark") == ["the nurse1", "the cats2", "the nurse1"]
    assert all(texts(browser, one)[0].startswith(HOSTILE) for one in ("h1", "h2", ".written", ".wrong"))
    assert (len(texts(browser, "script")), texts(browser, "img")) == (2, [])


@sizes
def test_a_box_is_where_its_object_is(browser, show, size):
    picture, box = Image.new("RGB", (2000, 1000), "teal"), DetectedObject("dog", [500, 500, 1000, 1000], 0.9)
    with window(browser, size):
        find = show(dialogs_page([dog(f"A dog {'x' * 300}", picture=picture, boxes=[box])], "a.txt"))
        image, frame = find("img").rect, find(".box.colour-0").rect
        expected = [image["x"] + image["width"] / 4, image["y"] + image["height"] / 2, image["width"] / 4]
        assert [frame[side] for side in ("x", "y", "width")] == pytest.approx(expected, abs=1.5)
        assert texts(browser, ".box-label") == ["the dog"] and fits_the_window(browser)
        is_beside = find(".rewritten").rect["x"] > size[0] / 3
        assert is_beside == (size == LAPTOP)


def test_each_of_several_pictures_has_its_turn_and_its_own_boxes(browser, show):
    pictures = [b"no picture", Image.new("RGB", (40, 30)), Image.new("RGB", (40, 30), "teal")]
    turns = [Turn("question", "Is it ripe?", pictures=(one,)) for one in pictures]
    box = DetectedObject("banana", [0, 0, 20, 20], 0.9, picture=2)
    named = {"name": "the banana", "named_from": "picture", "objects": [box]}
    pronoun = Pronoun(2, 3, 5, "it", "unlisted", [], box, 0.8, **named)
    resolution = Resolution([pronoun], ["Is it ripe?"] * 2 + ["Is the banana ripe?"], "", ["it is damaged"])
    show(dialogs_page([dialog_view(Dialog(turns), asdict(resolution))]))
    shown = ["picture 1This picture can't be read", "picture 2", "picture 3the banana"]
    assert texts(browser, ".pictures > *") == shown
    assert texts(browser, ".speaker .note") == ["picture 1", "picture 2", "picture 3"]
    assert texts(browser, ".pronoun, .warning") == [
        "it → the banana, from the picture · 80%",
        "it is damaged",
    ]


@sizes
def test_thousands_are_sorted_searched_and_read_by_keyboard(browser, show, size):
    sure = dog()
    views = [sure | {"id": f"chat {number}"} for number in range(5000)]
    views[4000] = dog(confidence=0.6) | {"id": "less sure"}
    views[4500] = dog("A dog in Ürümqi.", confidence=0.5) | {"id": "least sure"}
    views[7] = {"id": "broken", "error": "line 8: no text"}
    with window(browser, size):
        find = show(dialogs_page(views, "chats.jsonl"))
        assert texts(browser, "#count") == ["5,000 of 5,000 dialogs"] and len(texts(browser, "article")) == 30
        press(browser, Keys.TAB, Keys.DOWN)
        assert texts(browser, "h2")[:3] == ["least sure", "less sure", "chat 0"]
        assert texts(browser, "header .pronoun")[0] == "it → the dog · 50%"
        assert in_sight(browser, find("h2")) and fits_the_window(browser)
        press(browser, Keys.TAB * 3, Keys.ENTER)
        assert browser.switch_to.active_element == find("article:nth-child(31)")
        find("#search").send_keys("ürÜmqi")
        assert texts(browser, "h2") == ["least sure"] and not find("#more").is_displayed()
        find("#search").send_keys(Keys.BACKSPACE * 6)
        find("#kind").send_keys(Keys.END)
        assert texts(browser, "article .wrong") == ["line 8: no text"]


@pytest.fixture(scope="module")
def resolver(tmp_path_factory):
    return Resolver(save_untrained(tmp_path_factory.mktemp("resolver"), "coref", visual_weight=0.0))


def test_a_notebook_shows_a_result_which_is_still_plain_data(browser, show, resolver):
    resolution = resolver.resolve(Dialog([f"Q: {HOSTILE} Which is the right one for the job?", "A: It is."]))
    copied = pickle.loads(pickle.dumps(resolution))
    assert copied == resolution and copied._repr_html_() is None
    assert json.dumps(resolution, default=vars) == json.dumps(asdict(resolution))
    frame = show(f"<!doctype html><meta charset=utf-8>{resolution._repr_html_()}")("iframe")
    WebDriverWait(browser, 20, 0.05).until(lambda _: 50 < frame.rect["height"] < 200)
    browser.switch_to.frame(frame)
    assert texts(browser, ".written")[0].startswith(HOSTILE[:5]) and texts(browser, ".pronoun mark") == ["It"]
    browser.switch_to.default_content()


@pytest.fixture
def address(resolver):
    server = http_server({"resolve": lambda dialog, _: resolver.resolve(dialog)}, "127.0.0.1", "s3cret")
    with listen_on(0) as listener, ThreadPoolExecutor(1) as thread:
        thread.submit(server.run, [listener])
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True


@sizes
def test_the_servers_page_takes_a_chat_a_token_and_a_photograph(browser, address, tmp_path, size):
    def status_after(*keys):
        press(browser, *keys)
        WebDriverWait(browser, 60, 0.05).until(lambda _: texts(browser, "#status") != ["Resolving…"])
        return texts(browser, "#status")[0]

    with window(browser, size):
        browser.get(address)
        chat, token, file = (browser.find_element("id", name) for name in ("chat", "token", "file"))
        assert not token.is_displayed()
        assert "needs its token" in status_after(Keys.TAB * 3, Keys.ENTER)
        assert "not this server's token" in status_after("s3", Keys.ENTER)
        assert status_after("cret", Keys.ENTER).startswith("The last turn is: Who maintains")
        assert texts(browser, ".speaker") == ["User", "Assistant", "User"]

        Image.new("RGB", (80, 60), "teal").save(tmp_path / "photo.tiff")  # which no browser draws
        file.send_keys(str(tmp_path / "photo.tiff"))
        browser.execute_script("arguments[0].value = arguments[1]", chat, f"User: {HOSTILE}\n\nBot: Yes")
        browser.find_element("id", "resolve").send_keys("")
        assert "no third-person" in status_after(Keys.ENTER)
        assert texts(browser, ".written") == [HOSTILE, "Yes"] and fits_the_window(browser)
        [image] = browser.find_elements("css selector", "#result img")
        WebDriverWait(browser, 20, 0.05).until(lambda _: image.get_property("naturalWidth") == 80)
        assert "trained on text alone" in texts(browser, ".warning")[0]

        browser.execute_script("""const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["words"], "notes.txt"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));""")
        status_after(Keys.ENTER)
        assert texts(browser, "#file-name, .picture") == ["notes.txt", "This picture can't be read"]
        chat.clear()
        chat.send_keys(" ", Keys.TAB * 3)
        assert "no text" in status_after(Keys.ENTER) and not texts(browser, "article")
    assert all(re.search("status of 40[01]", one["message"]) for one in browser.get_log("browser"))
