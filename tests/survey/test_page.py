"""What a worker sees and can lose on the page, on a laptop and on a phone."""

import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.chromium import LAPTOP, PHONE, SIDEWAYS, in_sight, texts, window
from tests.survey.opening import open_survey, reload_survey
from tests.survey.simulated import turns, write_visdial

SMALL_TALK = ["is there a tree in the garden behind the house", "yes there is a tall one by the fence"]


def at_sizes(*sizes):
    return pytest.mark.parametrize("page", sizes, ids=str, indirect=True)


@pytest.fixture
def page(request, browser, viscoref, tmp_path):
    """A new survey whose dialogs are longer than the window, as a function that finds an element."""
    for picture in (1, 2):
        Image.new("RGB", (640, 480), "teal").save(tmp_path / f"{picture}.png")
    dialogs = write_visdial(tmp_path / "dialogs.json", 2, lambda number: [*SMALL_TALK * 6, *turns(number)])
    viscoref("survey", dialogs, "--pictures", tmp_path)
    with window(browser, getattr(request, "param", LAPTOP)):
        address = next(tmp_path.rglob("pages/*.html")).as_uri()
        open_survey(browser, address)
        browser.execute_script("localStorage.clear()")
        browser.get("about:blank")  # a reload would keep the place that was scrolled to
        open_survey(browser, address)
        yield lambda selector: browser.find_element("css selector", selector)


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def test_a_second_tab_neither_erases_answers_nor_misses_them(browser, page):
    first, address = browser.current_window_handle, browser.current_url
    browser.switch_to.new_window("tab")
    second = browser.current_window_handle
    open_survey(browser, address)
    browser.switch_to.window(first)
    press(browser, *["3", Keys.ENTER] * 5)
    browser.switch_to.window(second)
    WebDriverWait(browser, 20).until(lambda _: page("#status").text == "5 of 9 answered.")
    page("#next").click()
    page("#steps :last-child").send_keys(Keys.ENTER)
    press(browser, "2")
    browser.close()
    browser.switch_to.window(first)
    reload_survey(browser)
    assert page("#status").text == "6 of 9 answered."


def test_answers_outlast_every_reload(browser, page):
    """Chromium's storage for local files fails only now and then, and most often after a tab has closed."""
    press(browser, "3")
    first, address = browser.current_window_handle, browser.current_url
    for _ in range(5):
        browser.switch_to.new_window("tab")
        open_survey(browser, address)
        browser.close()
        browser.switch_to.window(first)
        reload_survey(browser)
        assert page("#status").text == "1 of 9 answered."


@at_sizes(LAPTOP, PHONE)
def test_clear_all_forgets_the_answers_and_the_name(browser, page):
    press(browser, "3")
    page("#worker").send_keys("Ann")
    page("#clear").click()
    browser.switch_to.alert.accept()
    assert page("#worker").get_property("value") == ""
    reload_survey(browser)
    assert (page("#worker").get_property("value"), page("#status").text) == ("", "0 of 9 answered.")


def test_clear_all_can_be_undone_until_somebody_answers(browser, key, tmp_path):
    def shown():
        worker = browser.find_element("id", "worker").get_property("value")
        return [*texts(browser, "#clear"), len(texts(browser, "#steps .done")), worker]

    def clear():
        browser.find_element("id", "clear").click()
        browser.switch_to.alert.accept()
        assert shown() == ["Undo clear", 0, ""]

    first, second, _ = (path.as_uri() for path in tmp_path.rglob("pages/*.html"))
    for address in (first, second):
        open_survey(browser, address)
        press(browser, "3")
    browser.find_element("id", "worker").send_keys(Keys.CONTROL, "a", Keys.NULL, "Ann")
    clear()
    browser.find_element("id", "clear").click()
    assert shown() == ["Clear all", 1, "Ann"]
    open_survey(browser, first)
    assert shown() == ["Clear all", 1, "Ann"]
    clear()
    press(browser, "2")
    assert shown() == ["Clear all", 1, ""]


def test_clear_all_reaches_the_other_surveys_even_in_an_open_tab(browser, key, tmp_path):
    def answered():
        return int(browser.find_element("id", "status").text.split()[0])

    first, second, third = (path.as_uri() for path in tmp_path.rglob("pages/*.html"))
    for address in (third, second):
        open_survey(browser, address)
        press(browser, "3")
        assert answered() == 1
    left_open = browser.current_window_handle
    browser.switch_to.new_window("tab")
    open_survey(browser, first)
    browser.find_element("id", "clear").click()
    browser.switch_to.alert.accept()
    open_survey(browser, third)
    assert answered() == 0
    browser.close()
    browser.switch_to.window(left_open)
    WebDriverWait(browser, 20).until(lambda _: answered() == 0)


@pytest.mark.parametrize("arrow", [Keys.RIGHT, Keys.DOWN], ids=["right", "down"])
def test_an_arrow_after_a_click_on_a_choice_leaves_the_answer(browser, page, arrow):
    press(browser, Keys.LEFT, Keys.SPACE)
    page("label:has([value=listed])").click()
    ActionChains(browser).pause(0.1).send_keys(arrow).perform()
    assert page("[value=listed]").is_selected()
    assert len(browser.find_elements("css selector", "#dialog :checked")) == 1


@at_sizes(LAPTOP, PHONE)
def test_a_choice_of_phrases_with_no_tick_does_not_look_like_an_answer(page):
    page("[value=listed]").click()
    assert not page("[value=listed]").is_selected()
    assert page("#status").text == "0 of 9 answered. Tick at least one phrase."


@at_sizes(LAPTOP, PHONE, SIDEWAYS)
def test_all_that_a_question_needs_is_in_sight_at_once(browser, page, tmp_path):
    controls = ["[value=listed]", "[value=nothing]", "#next", "#worker", "#save", "#status"]
    assert [one for one in [*controls, "#help summary"] if not in_sight(browser, page(one))] == []
    assert "At the end, type your name, save your answers" in page("#help").text
    browser.save_screenshot(tmp_path / "opened.png")
    page("#find").click()
    assert in_sight(browser, page("#pronoun"))
    for _ in range(8):
        press(browser, "3", Keys.ENTER)
        assert [one for one in [*controls, "#pronoun", "#picture"] if not in_sight(browser, page(one))] == []
        assert page("[value=listed]").rect["y"] - page("#pronoun").rect["y"] < 250
    press(browser, "3")
    browser.save_screenshot(tmp_path / "answered.png")
    assert page("#status").text == "9 of 9 answered. Now type your name and press Save answers."
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


@at_sizes(PHONE, SIDEWAYS)
def test_a_finger_can_reach_every_phrase_and_control(browser, page):
    page("#steps :last-child").send_keys(Keys.ENTER)
    phrases = browser.find_elements("css selector", "#dialog label")
    browser.execute_script("arguments[0].scrollIntoView()", phrases[0])
    assert in_sight(browser, phrases[0]) and in_sight(browser, phrases[1])
    targets = phrases + browser.find_elements("css selector", "button, fieldset label, #worker")
    assert min(min(one.size.values()) for one in targets) >= 44


def test_the_page_offers_no_there_and_uses_no_jargon(browser, page):
    offered = set()
    for _ in range(9):
        offered |= {one.text for one in browser.find_elements("css selector", "#dialog label")}
        press(browser, Keys.ENTER)
    assert "a tree" in offered
    assert "there" not in offered
    assert "referential" not in page("#survey").text
