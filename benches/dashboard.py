"""Times the dashboard's views in Chromium, from an empty cache until they are painted.

usage: dashboard.py BINARY CLUSTER_FILE TOPOLOGIES [FOLDER_FOR_SCREENSHOTS]

Run `.ci/browser` once, and then this with target/browser/bin/python.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Browser, sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/browser"))
from harness import Site, launch  # noqa: E402

RUNS = 5
# Chromium keeps the cores busy for a while after it starts, and after a page closes.
REST_SECONDS = 2
# The second frame after the view is in the page begins once the first is painted.
PAINTED = """new Promise(resolve => {
    const painted = () => requestAnimationFrame(() => resolve(performance.now()));
    const look = () => requestAnimationFrame(document.getElementById("main") ? painted : look);
    look();
})"""


def views(site: Site) -> dict[str, str]:
    largest = max(site.call("/v1/topologies?limit=2000")["items"], key=lambda it: it["executors"])[
        "name"
    ]
    node = site.call(f"/v1/topologies/{quote(largest, safe='')}")["workers"][0]["node"]
    rack = site.call(f"/v1/nodes/{quote(node, safe='')}")["rack"]
    plan = site.call("/v1/plans", {"drain": [rack]})["id"]
    named = {
        "topology": f"name={quote(largest)}",
        "node": f"name={quote(node)}",
        "plan": f"id={plan}",
    }
    return {
        view: named.get(view, "")
        for view in ["racks", "topologies", "topology", "node", "owners", "plan"]
    }


def milliseconds(browser: Browser, url: str, screenshot: Path | None) -> float:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    time.sleep(REST_SECONDS)
    page.goto(url, wait_until="commit")
    taken = float(page.evaluate(PAINTED))
    if screenshot:
        page.screenshot(path=screenshot)
    page.close()
    return taken


def main(binary: str, cluster: str, topologies: str, screenshots: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        site, browser = Site(str(Path(binary).resolve()), Path(folder)), launch(playwright)
        site.serve(str(Path(cluster).resolve()))
        try:
            site.ask("submit", str(Path(topologies).resolve()))
            while not site.call("/v1/status")["settled"]:
                pass
            for view, query in views(site).items():
                picture = Path(screenshots, f"{view}.png") if screenshots else None
                times = [
                    milliseconds(browser, f"{site.url}/?view={view}&{query}", picture)
                    for _ in range(RUNS)
                ]
                print(
                    f"{view:11} first {times[0]:5.0f} ms, median {statistics.median(times):5.0f} ms"
                )
        finally:
            site.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
