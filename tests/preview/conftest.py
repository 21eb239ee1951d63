import shutil
from pathlib import Path

import pytest

from tests import clips
from tests.preview import browsing


@pytest.fixture(scope="session")
def _master_clip(tmp_path_factory):
    """Three seconds of `dots` at 30 fps, with bangs at 0.5 s and 2 s."""
    path = tmp_path_factory.mktemp("preview") / "clip.mp4"
    return clips.make_clip(path, seconds=3, sound=browsing.bangs([0.5, 2.0], 3))


@pytest.fixture
def clip(_master_clip, tmp_path):
    return Path(shutil.copy(_master_clip, tmp_path))


# Not for the whole run: Playwright holds this thread's event loop until it stops.
@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not browsing.CHROMIUM:
        pytest.skip("Chromium is not installed")
    sync_api.expect.set_options(timeout=1000 * browsing.PATIENCE_SECONDS)
    with sync_api.sync_playwright() as playwright, browsing.launch(playwright) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a preview's page. An error in its scripts, or a call to elsewhere, fails the test."""
    contexts, faults = [], []

    def open_page(client, *, script=None, **options):
        contexts.append(browser.new_context(viewport={"width": 1200, "height": 760}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(1000 * browsing.PATIENCE_SECONDS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(client.url) or faults.append(asked))
        if script:
            page.add_init_script(script)
        page.goto(client.url)
        browsing.settle(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
