"""Headless Chromium, which can reach only this machine. A conftest.py imports the fixture."""

import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

LAPTOP, PHONE, SIDEWAYS = (1280, 800), (390, 720), (667, 331)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for argument in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--window-size=1200,1000",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        # With the driver's path given, Selenium downloads nothing and reports nothing.
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
            yield started


@contextmanager
def window(browser, size):
    """Show pages at this size. Chromium's own window can't be as narrow as a phone."""
    metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def in_sight(browser, element):
    """Whether the element is inside the window, with nothing on top of it."""
    return browser.execute_script(
        """const box = arguments[0].getBoundingClientRect();
        const points = [box.top + 2, box.bottom - 2].map((y) => [box.left + box.width / 2, y]);
        return points.every((point) => arguments[0].contains(document.elementFromPoint(...point)));""",
        element,
    )


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent.trim())"
    return browser.execute_script(script, selector)
