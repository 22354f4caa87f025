"""Participants in Chromium."""

import re
import shutil
from contextlib import contextmanager

import pytest

PHONE = {"viewport": {"width": 360, "height": 680}, "has_touch": True, "is_mobile": True}
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


class Visitors:
    """Opens pages, each in a browser profile of its own, and notes what they log and ask for."""

    def __init__(self, browser):
        self._browser, self.pages, self.problems, self.requests = browser, [], [], []

    def open(self, link, phone=False):
        page = self._browser.new_context(**(PHONE if phone else {})).new_page()
        page.set_default_timeout(30_000)
        page.on("console", lambda message: self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(link)
        self.pages.append(page)
        return page

    def close(self):
        """No page may have logged anything but a failed request, or have called another host."""
        for page in self.pages:
            page.context.close()
        assert [text for text in self.problems if "Failed to load resource" not in text] == []
        assert all(re.match(r"http://127\.0\.0\.1:|data:", url) for url in self.requests)


def look(page, name):
    """A screen must fit the window's width. The name says which screen it is."""
    widths = page.evaluate("[document.documentElement.scrollWidth, window.innerWidth]")
    assert widths[0] <= widths[1] <= page.viewport_size["width"], name


def step_of(page):
    """The kind of screen that the page shows, once it shows one."""
    page.wait_for_selector("[data-step] > section")
    return page.get_attribute("[data-step]", "data-step")


@contextmanager
def leaving_screen(page):
    """What is done in this block must lead to another screen."""
    screen = page.wait_for_selector("[data-step] > section")
    yield
    screen.wait_for_element_state("hidden")
    step_of(page)


def press(page, label):
    with leaving_screen(page):
        page.get_by_role("button", name=label, exact=True).click()


def tab_to(page, selector):
    """Reach a control with the Tab key alone."""
    for _ in range(30):
        if page.locator(f"{selector}:focus").count():
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"The keyboard never reaches {selector}")


def take_part(page, name, by_keyboard=False, typed=None):
    """Go through every screen up to the end or the waiting room, and give each trial's text."""
    trials = []
    while (step := step_of(page)) not in {"end", "waiting", "game"}:
        look(page, f"{name} {step}")
        if step in {"write", "choose", "click"}:
            trials.append(page.inner_text("section"))
        with leaving_screen(page):
            _answer(page, step, by_keyboard, typed)
    look(page, f"{name} {step}")
    return trials


def _answer(page, step, by_keyboard, typed):
    keys = page.keyboard
    if step == "write":
        marked = page.locator(".marked").all_text_contents()
        words = typed or "".join(marked).removeprefix("Framed: ") or "the ball on the left"
        if by_keyboard:
            keys.insert_text(words)
            keys.press("Enter")
        else:
            page.fill("input", words)
            page.click("form button")
    elif step == "click" and by_keyboard:
        for key in ["ArrowLeft"] * 5 + ["ArrowDown"] * 10 + ["Enter"]:
            keys.press(key)
    elif step == "click":
        box = page.locator(".frame").bounding_box()
        page.click(".frame", position={"x": 0.4 * box["width"], "y": 0.7 * box["height"]})
        page.get_by_role("button", name="Confirm").click()
    elif step == "choose":
        asked = re.search("“(.*)”", page.inner_text("#question"))
        texts = page.locator("button.thing > span").all_text_contents()
        place = texts.index(asked[1]) if asked else 0
        if by_keyboard and (typed or page.locator("kbd").count()):
            keys.press(typed or str(place + 1))
        elif by_keyboard:
            tab_to(page, "button")
            keys.press("Enter")
        else:
            page.locator("button.thing").nth(place).click()
    elif by_keyboard:
        tab_to(page, "button")
        keys.press("Enter")
    else:
        page.locator("button").first.click()
