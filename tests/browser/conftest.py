import os

import pytest
from harness import Site, launch
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def site(tmp_path):
    """What `init` writes."""
    site = Site(os.environ["RACKWISE"], tmp_path)
    site.run("init")
    yield site
    site.stop()


@pytest.fixture
def served(site):
    """The examples, placed by a server."""
    site.serve("racks/example.toml")
    site.ask("submit", "topologies", "--wait")
    return site


@pytest.fixture
def page(browser, site):
    """Fails the test on a script error, a dialog, a breach of the policy or a foreign request."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    own = lambda url: url.startswith(("file:", "blob:")) or (site.url and url.startswith(site.url))
    page.on("request", lambda request: own(request.url) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []
