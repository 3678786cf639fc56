"""Pages in a real Chromium. conftest.py offers the fixtures `browser` and `open_page`."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from harness import require

# Without these, Chromium calls home.
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
FLAGS.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.*")

# Each window loads pages for its own address bar, which cost about as much as the page under test.
UNUSED_FEATURES = """
    WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup WebUIReloadButton InitialWebUI
    PreloadTopChromeWebUI SpareRendererForSitePerProcess
"""
# Only the last --disable-features counts, so those that Playwright turns off are named again.
PLAYWRIGHTS_FEATURES = """
    AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync
    DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay
    MediaRouter NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch
    SuppressFullscreenFromUnfocusedView ThirdPartyStoragePartitioning
"""
FLAGS.append("--disable-features=" + ",".join((UNUSED_FEATURES + PLAYWRIGHTS_FEATURES).split()))


def launch(playwright):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program, "chromium on PATH")
    return playwright.chromium.launch(executable_path=program, args=[*FLAGS, "--disable-gpu"])


# A module's, not the session's: Playwright keeps an event loop running, which other tests may mind.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def open_page(browser):
    """Opens a URL, or with None a blank page; the options are a Playwright context's.

    `page.requests` lists the URLs that it asked for. Whatever is left in `page.complaints`, the
    console's warnings and errors, fails the test.
    """
    pages = []

    def open_(url, **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
        page.complaints, page.requests = [], []
        pages.append(page)

        def note(message):
            if message.type in ("warning", "error"):
                page.complaints.append(message.text)

        page.on("console", note)
        page.on("pageerror", lambda error: page.complaints.append(error.stack or str(error)))
        page.on("request", lambda request: page.requests.append(request.url))
        if url:
            page.goto(url)
        return page

    yield open_
    complaints = [complaint for page in pages for complaint in page.complaints]
    for page in pages:
        page.context.close()
    assert complaints == []
