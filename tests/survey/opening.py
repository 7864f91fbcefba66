"""Loading a survey's page, which starts a moment after the browser has loaded it."""

from selenium.webdriver.support.wait import WebDriverWait


def open_survey(browser, address):
    browser.get(address)
    _wait_for_start(browser)


def reload_survey(browser):
    browser.refresh()
    _wait_for_start(browser)


def _wait_for_start(browser):
    WebDriverWait(browser, 20, 0.01).until(lambda _: browser.find_elements("css selector", "#pronoun"))
