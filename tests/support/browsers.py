"""Real browsers for the tests of pages, at a desktop's and a phone's width. They can resolve no host name."""

import contextlib
import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

PROGRAMS = {"chromium": ["chromium", "chromium-browser", "google-chrome"], "firefox": ["firefox-esr", "firefox"]}
OPTIONS = {
    "chromium": {"args": ["--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]},
    # This channel drives a stock Firefox, by WebDriver BiDi.
    "firefox": {
        "channel": "moz-firefox",
        "firefox_user_prefs": {
            "network.dns.disabled": True,
            "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
        },
    },
}
DESKTOP, PHONE = {"width": 1100, "height": 700}, {"width": 390, "height": 844}
SCREENS = {
    "chromium-desktop": {"viewport": DESKTOP},
    "chromium-phone": {"viewport": PHONE, "is_mobile": True, "has_touch": True},
    "firefox-desktop": {"viewport": DESKTOP},
}


@contextlib.contextmanager
def screen(name):
    """A page in a browser of its own. Starting one is slow, so a module's tests share it."""
    kind = name.partition("-")[0]
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[kind])), None)):
        pytest.skip(f"no {kind} on the PATH")
    with playwright.sync_playwright() as driver:
        browser = getattr(driver, kind).launch(executable_path=program, **OPTIONS[kind])
        try:
            page = browser.new_page(**SCREENS[name])
        except playwright.Error as error:
            if "unknown command" not in error.message:
                raise
            pytest.skip(f"this Playwright is too new for this {kind}; see constraints.txt")
        yield page
        browser.close()


@contextlib.contextmanager
def watched(page, path):
    """Afterwards, checks that the page had no error and loaded no other file than `path`."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: message.type == "error" and problems.append(message.text),
        "request": lambda request: request.url.startswith((path.as_uri(), "data:")) or problems.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not problems
