"""The dashboard, as an operator uses it."""

import json
import re

import pytest
from playwright.sync_api import expect

HTML = """<img src=x onerror=alert(1)><b id="bold">&amp;'"""


def node(page, name):
    return page.locator(f'.node[title^="{name}:"]')


def colour(locator):
    return locator.evaluate("it => getComputedStyle(it).backgroundColor")


def submit(site, name, keys="", count=1, exits=0):
    text = f"name = {json.dumps(name)}\nackers = 0\none_executor_per_worker = true\n{keys}\n"
    (site.folder / "one.toml").write_text(
        text + f"[[spouts]]\nid = 'work'\nparallelism = {count}\n"
    )
    site.ask("submit", "one.toml", "--wait", exits=exits)


def busy_node(site):
    return site.call("/v1/topologies/word-count")["workers"][0]["node"]


def test_a_submission_appears_and_a_kill_goes_without_a_reload(site, page):
    site.serve("racks/example.toml")
    page.goto(site.url + "/?view=topologies")
    expect(page.get_by_text("No topologies.")).to_be_visible()

    site.ask("submit", "topologies")
    row = page.get_by_role("row", name="word-count")
    expect(row).to_contain_text(re.compile(r"(?<!un)placed"))

    row.get_by_role("link", name="word-count").click()
    expect(page.locator(".graph .component").first).to_be_visible()
    expect(page.locator(".graph .reach-unknown")).to_have_count(0)
    nodes = {worker["node"] for worker in site.call("/v1/topologies/word-count")["workers"]}
    expect(page.locator(".spotlit .node")).to_have_count(len(nodes))

    site.ask("kill", "word-count")
    expect(page.get_by_role("main")).to_contain_text("no topology is named word-count")


def test_a_node_is_drained_by_preview_and_apply(served, page):
    name = busy_node(served)
    page.goto(served.url)
    node(page, name).click()
    expect(page.get_by_role("row", name="word-count").first).to_be_visible()

    page.get_by_role("button", name="Preview a drain").click()
    expect(page.get_by_text("Nothing has happened yet.")).to_be_visible()
    before, after = node(page, name).all()
    assert "draining" not in before.get_attribute("title")
    expect(after).to_have_attribute("title", f"{name}: draining, CPU 0%, Memory 0%, Slots 0%")
    assert served.call(f"/v1/nodes/{name.replace('/', '%2F')}")["worker_count"] > 0

    page.get_by_label("Reason").fill("new disk")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".progress .badge")).to_have_text("done")
    expect(page.get_by_role("main")).to_be_focused()
    assert served.call(f"/v1/nodes/{name.replace('/', '%2F')}")["worker_count"] == 0
    assert served.call("/v1/events?kind=applied")["items"][0]["why"] == "new disk"
    page.get_by_role("link", name="Racks").click()
    expect(node(page, name)).to_have_class(re.compile("marked draining"))


def test_a_rollout_shows_wave_by_wave_as_agents_answer(site, page):
    rack = "[[racks]]\nname = '{0}'\nnodes = [{{ hosts = '{0}1', cpu = 400, memory_mb = 4096, slots = 4 }}]\n"
    (site.folder / "two.toml").write_text(rack.format("a") + rack.format("b"))
    site.serve("two.toml")
    site.ask("cordon", "b")
    submit(site, "four", count=4)
    site.ask("uncordon", "b")
    site.beat("a1"), site.beat("b1")
    page.goto(site.url + "/?view=changes")
    page.get_by_label("Nodes, hosts or racks").fill("a")
    page.get_by_role("button", name="Preview a drain").click()
    page.get_by_role("button", name="Apply").click()

    for done in range(4):
        expect(page.locator(".progress")).to_contain_text(f"{done} of 4 waves")
        expect(page.locator(".wave").nth(done)).to_contain_text("under way")
        while site.call("/v1/rollouts")["items"][0]["waves_done"] == done:
            site.beat("a1" if len(site.call("/v1/topologies/four")["workers"]) < 4 else "b1")
    expect(page.locator(".segments .done")).to_have_count(4)


def test_a_stale_preview_cannot_be_applied_and_can_be_made_again(served, page):
    page.goto(served.url + "/?view=changes")
    page.get_by_label("Goal").select_option("pack")
    page.get_by_label("Most restarts").fill("3")
    page.get_by_role("button", name="Preview a rebalance").click()
    expect(page.get_by_text("rebalance for pack, within 3 restarts")).to_be_visible()

    served.ask("kill", "word-count")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    page.get_by_role("button", name="Preview it again").click()
    expect(page.get_by_role("heading", name="Plan 2")).to_be_visible()
    expect(page.get_by_text("rebalance for pack, within 3 restarts")).to_be_visible()

    with page.expect_download() as saved:
        page.get_by_role("button", name="Save as a report").click()
    assert "rebalance for pack" in saved.value.path().read_text()


def test_a_refusal_is_shown_in_the_services_words(served, page):
    page.goto(served.url + "/?view=changes")
    page.get_by_label("Nodes, hosts or racks").fill("r01-n01, r0x")
    page.get_by_role("button", name="Preview a drain").click()
    refusal = "Refused: no node, host or rack is named `r0x`"
    expect(page.get_by_role("alert")).to_contain_text(refusal)


@pytest.mark.parametrize(
    "status, body",
    [(504, "<h1>Gateway Time-out</h1>"), (503, '{"error":{"code":"unavailable","message":"no"}}')],
)
def test_a_change_whose_outcome_is_unknown_is_not_called_refused(served, page, status, body):
    page.route("**/v1/cordon*", lambda route: route.fulfill(status=status, body=body))
    page.goto(served.url + "/?view=node&name=r01-n01")
    page.get_by_role("button", name="Cordon").click()
    expect(page.get_by_role("alert")).to_contain_text("may or may not have been done")


def test_a_page_whose_script_is_kept_out_says_so(served, page):
    page.goto(served.url)
    expect(page.locator("#unstarted")).to_have_count(0)
    page.route("**/assets/*.js", lambda route: route.fulfill(status=403))
    page.reload()
    expect(page.get_by_text("Behind a proxy, the service needs --tokens")).to_be_visible()


@pytest.mark.parametrize("view", ["owners", "topologies", "topology&name=sly", "search&search=img"])
def test_an_owner_written_as_html_shows_as_text(served, page, view):
    submit(served, "sly", f"owner = {json.dumps(HTML)}")
    page.goto(f"{served.url}/?view={view}")
    page.get_by_role("link", name=HTML, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
    expect(page.get_by_role("row")).to_have_count(2)
    expect(page.locator("img, #bold")).to_have_count(0)


def test_the_policy_lets_no_text_become_markup(served, browser):
    page = browser.new_page()
    page.goto(served.url)
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    page.close()


def test_roles_decide_what_is_offered(site, page):
    add = lambda name: site.run("token", "add", name, "--role", name, "--tokens", "t.toml").strip()
    viewer, admin = add("viewer"), add("admin")
    site.serve("racks/example.toml", "--tokens", "t.toml")

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()

    page.goto(site.url + "/?view=node&name=r01-n01")
    sign_in("wrong ✓")
    expect(page.get_by_role("alert")).to_contain_text("token")
    sign_in(admin)
    page.get_by_role("button", name="Preview a drain").click()
    expect(page.get_by_role("button", name="Apply")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    sign_in(viewer)
    expect(page.get_by_text("You cannot apply it")).to_be_visible()
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)

    site.run("token", "remove", "viewer", "--tokens", "t.toml")
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.locator("#view")).to_be_empty()


def test_the_keyboard_reaches_the_search_and_every_node(served, page):
    page.goto(served.url)
    page.get_by_role("link", name="r01", exact=True).focus()
    for key, name in [
        ("Tab", "r01-n01"),
        ("ArrowRight", "r01-n02"),
        ("End", "r01-n06"),
        ("ArrowDown", "r02-n01"),
    ]:
        page.keyboard.press(key)
        expect(node(page, name)).to_be_focused()
    expect(page.locator("#readout")).to_contain_text("r02-n01: CPU")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("r02-n01")

    page.keyboard.press("/")
    page.keyboard.type("FRAUD\n")
    expect(page.get_by_role("heading", level=1)).to_contain_text("FRAUD")
    expect(page.get_by_role("link", name="fraud-detection")).to_be_visible()


def test_an_update_keeps_the_focus_the_typing_and_what_is_open(served, page):
    page.goto(served.url + "/?view=topology&name=word-count")
    page.get_by_text("Each stream").click()
    page.get_by_label("Search").fill("half a wor")
    served.ask("pin", "word-count")
    expect(page.get_by_role("heading", level=1)).to_contain_text("pinned")
    expect(page.get_by_label("Search")).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("half a wor")
    expect(page.get_by_text("Share of the cost")).to_be_visible()


def test_the_colouring_is_in_the_link_and_follows_measured_load(served, page):
    page.goto(served.url)
    reserved = colour(node(page, "r02-n04"))
    page.get_by_role("radiogroup").get_by_text("Measured load").click()
    expect(page).to_have_url(re.compile("colour=load"))
    served.beat("r02-n04", used={"cpu": 1140, "memory_mb": 1})
    expect(node(page, "r02-n04")).to_contain_text("95%")
    hot = colour(node(page, "r02-n04"))
    assert hot != reserved

    page.reload()
    assert colour(node(page, "r02-n04")) == hot
    page.go_back()
    expect(page.get_by_role("radio", name="CPU")).to_be_checked()
    assert colour(node(page, "r02-n04")) == reserved


def test_the_theme_follows_the_system_until_it_is_switched(served, page):
    page.goto(served.url)
    light = colour(page.locator("body"))
    page.emulate_media(color_scheme="dark")
    assert colour(page.locator("body")) != light
    page.get_by_role("button", name="Light/dark").click()
    page.reload()
    assert colour(page.locator("body")) == light


def test_a_mistake_in_the_cluster_file_shows_until_it_is_mended(served, page):
    page.goto(served.url)
    file = served.folder / "racks/example.toml"
    good = file.read_text()
    file.write_text(good.replace("slots = 8", "slost = 8", 1))
    expect(page.locator(".notice pre")).to_contain_text("slost")
    file.write_text(good)
    expect(page.locator(".notice pre")).to_have_count(0)


def test_it_says_when_the_server_is_away_and_recovers(served, page):
    page.goto(served.url + "/?view=topologies")
    expect(page.get_by_role("row", name="word-count")).to_be_visible()
    served.stop()
    expect(page.get_by_text("Not up to date")).to_be_visible()
    served.serve("racks/example.toml")
    served.ask("kill", "word-count")
    expect(page.get_by_role("row", name="word-count")).to_have_count(0)
    expect(page.get_by_text("Not up to date")).to_have_count(0)


def test_going_back_returns_to_the_link_that_was_followed(served, page):
    page.set_viewport_size({"width": 700, "height": 400})
    page.goto(served.url)
    node(page, "r02-n04").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("r02-n04")
    page.go_back()
    expect(node(page, "r02-n04")).to_be_focused()
    expect(node(page, "r02-n04")).to_be_in_viewport()


def test_the_skip_link_moves_the_focus_and_keeps_the_typing(served, page):
    page.goto(served.url)
    page.get_by_label("Search").fill("half a wor")
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    served.ask("cordon", "r01-n01")
    expect(page.get_by_role("heading", name="Nodes that take no work")).to_be_visible()
    expect(page.get_by_label("Search")).to_have_value("half a wor")


def test_a_long_name_leaves_room_for_the_other_columns(served, page):
    submit(served, "long-" * 24)
    page.goto(served.url + "/?view=topologies")
    expect(page.get_by_role("columnheader", name="Cost")).to_be_in_viewport(ratio=1)
