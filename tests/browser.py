"""Opening a page in real Chromium."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def open_page(path, width=1100):
    """Yield Playwright's page for the file at `path`.

    The test fails if the page asks for any other file, shows a dialog, logs an error or holds a
    broken image.
    """
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    address = path.resolve().as_uri()
    faults = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.on("console", lambda line: line.type != "error" or faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        yield page
        browser.close()
    assert not faults, faults
