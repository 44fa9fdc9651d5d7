"""Reports, opened from a file."""

from playwright.sync_api import expect

FILES = ["--cluster", "racks/example.toml", "topologies", "--report", "report.html"]


def colour(locator, part="backgroundColor"):
    return locator.evaluate(f"it => getComputedStyle(it).{part}")


def test_a_placement_opens_its_nodes_and_topologies_without_a_script(site, page):
    site.run("schedule", *FILES)
    page.goto((site.folder / "report.html").as_uri())
    cell = page.locator('#racks .node[title^="r02-big/numa-0:"]')
    reserved = colour(cell)
    page.locator("#racks").get_by_text("Measured load").click()
    assert colour(cell) != reserved

    cell.click()
    expect(page.get_by_role("heading", name="r02-big/numa-0")).to_be_visible()
    page.get_by_role("link", name="Close").click()
    page.get_by_role("link", name="word-count").click()
    expect(page.locator(".panel:visible .graph")).to_be_visible()
    expect(page.locator(".panel:visible")).to_have_count(1)


def test_a_drain_shows_before_and_after(site, page):
    site.run("schedule", *FILES, "--out", "now.json")
    site.run("rebalance", *FILES, "--from", "now.json", "--drain", "r01-n01")
    page.goto((site.folder / "report.html").as_uri())
    expect(page.get_by_role("heading", name="Before")).to_be_visible()
    expect(page.locator(".sides .nodes .draining")).to_have_count(1)
    expect(page.get_by_text("Wave 1", exact=True)).to_be_visible()


def test_a_printed_report_has_every_wave_open_and_no_table_cut_off(site, page):
    site.run("schedule", *FILES, "--out", "now.json")
    site.run("rebalance", *FILES, "--from", "now.json", "--drain", "r03", exits=3)
    page.set_viewport_size({"width": 720, "height": 1000})
    page.goto((site.folder / "report.html").as_uri())
    is_shown = "it => it.checkVisibility()"
    assert not page.locator(".wave table").last.evaluate(is_shown)

    page.emulate_media(media="print")

    assert page.locator(".wave table").last.evaluate(is_shown)
    assert page.evaluate("document.documentElement.scrollWidth") == 720


def test_a_simulations_lines_are_told_apart(site, page):
    site.run(
        "simulate",
        "--cluster",
        "racks/example.toml",
        "workloads/example.toml",
        "--report",
        "report.html",
    )
    page.goto((site.folder / "report.html").as_uri())
    lines = page.get_by_role("img", name="Reserved, %").locator(
        'polyline[stroke^="#00000"]:not([stroke="#000000"])'
    )
    colours = [colour(line, "stroke") for line in lines.all()]
    assert len(set(colours)) == 2 and not any(it.startswith("rgb(0, 0, ") for it in colours)
