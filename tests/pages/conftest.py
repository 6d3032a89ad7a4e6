from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page

from tests.pages.browser import browser

__all__ = ["browser"]


@pytest.fixture(scope="module")
def tab(browser: Browser) -> Page:
    return browser.new_page()


@pytest.fixture
def show(tab: Page, tmp_path: Path) -> Iterator[Callable[[str], Page]]:
    """Opens a page from a file, and fails the test if it fetches anything or the browser complains."""
    file = tmp_path / "page.html"
    events: list[str] = []
    listeners = {"request": lambda request: events.append(request.url), "console": lambda m: events.append(m.text)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(html: str) -> Page:
        file.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": 1200, "height": 800})
        tab.goto(file.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert set(events) == {file.as_uri()}
